/* CUPTI keeps a buffer until all the work in it has finished, and a host that runs ahead of the GPU
 * always has some in the newest. What a crash loses is thus up to one buffer of finished work. So a
 * buffer holds only what the GPU has lately been finishing in a fraction of a flush period. */
#include "preload/buffers.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { SPARE_BUFFERS = 16, MOST_LENT = 4096, SMALLEST_BUFFER = 1 << 14, BUFFERS_PER_PERIOD = 4 };

/* Behind a long kernel nothing may come back, so the size doubles with every so many lent. */
enum { LENT_PER_DOUBLING = 256 };
enum { SIZES = 7 };
_Static_assert(SMALLEST_BUFFER << (SIZES - 1) == LARGEST_BUFFER, "a row of spares for each size");

/* Reused, by size, to spare the application's threads the page faults. */
static uint8_t *_Atomic spare[SIZES][SPARE_BUFFERS];
static const uint8_t *_Atomic lent[MOST_LENT];
static _Atomic int lent_count;
static _Atomic size_t returned_bytes, paced_bytes;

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

void pace_buffers(void)
{
    /* The lesser of two periods, since one large buffer coming back is no sign of speed. */
    static size_t before;
    size_t latest = atomic_exchange(&returned_bytes, 0);
    paced_bytes = (latest < before ? latest : before) / BUFFERS_PER_PERIOD;
    before = latest;
}

static size_t next_size(void)
{
    size_t bytes = (size_t)SMALLEST_BUFFER << lent_count / LENT_PER_DOUBLING;
    while (bytes < paced_bytes)
        bytes *= 2;
    return bytes < LARGEST_BUFFER ? bytes : LARGEST_BUFFER;
}

static uint8_t *_Atomic *spares_of(size_t bytes)
{
    int size = 0;
    while (size + 1 < SIZES && (size_t)SMALLEST_BUFFER << (size + 1) <= bytes)
        size++;
    return spare[size];
}

uint8_t *lend_buffer(size_t *bytes)
{
    *bytes = next_size();
    uint8_t *buffer = NULL;
    for (int i = 0; i < SPARE_BUFFERS && !buffer; i++)
        buffer = atomic_exchange(&spares_of(*bytes)[i], NULL);
    if (!buffer)
        buffer = malloc(*bytes);
    if (buffer && replace_lent(NULL, buffer))
        return buffer;
    free(buffer);
    *bytes = 0;
    return NULL;
}

bool reclaim_buffer(const uint8_t *buffer)
{
    return buffer && replace_lent(buffer, NULL);
}

void recycle_buffer(uint8_t *reclaimed, size_t bytes, size_t filled)
{
    returned_bytes += filled;
    for (int i = 0; i < SPARE_BUFFERS && reclaimed; i++)
        reclaimed = atomic_exchange(&spares_of(bytes)[i], reclaimed);
    free(reclaimed);
}

int lent_buffers(void)
{
    return lent_count;
}
