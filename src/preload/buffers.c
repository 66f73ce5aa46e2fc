#include "preload/buffers.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { SPARE_BUFFERS = 16, MOST_LENT = 4096 };

/* Reused, to spare the application's threads the page faults. */
static uint8_t *_Atomic spare[SPARE_BUFFERS];
static const uint8_t *_Atomic lent[MOST_LENT];
static _Atomic int lent_count;

static bool replace_lent(const uint8_t *old, const uint8_t *replacement)
{
    for (int i = 0; i < MOST_LENT; i++) {
        const uint8_t *expected = old;
        if (lent[i] == old && atomic_compare_exchange_strong(&lent[i], &expected, replacement)) {
            lent_count += replacement ? 1 : -1;
            return true;
        }
    }
    return false;
}

uint8_t *lend_buffer(void)
{
    uint8_t *buffer = NULL;
    for (int i = 0; i < SPARE_BUFFERS && !buffer; i++)
        buffer = atomic_exchange(&spare[i], NULL);
    if (!buffer)
        buffer = malloc(BUFFER_BYTES);
    if (buffer && replace_lent(NULL, buffer))
        return buffer;
    free(buffer);
    return NULL;
}

bool reclaim_buffer(const uint8_t *buffer)
{
    return buffer && replace_lent(buffer, NULL);
}

void recycle_buffer(uint8_t *reclaimed)
{
    for (int i = 0; i < SPARE_BUFFERS && reclaimed; i++)
        reclaimed = atomic_exchange(&spare[i], reclaimed);
    free(reclaimed);
}

int lent_buffers(void)
{
    return lent_count;
}
