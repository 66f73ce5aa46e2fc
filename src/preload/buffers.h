/* The buffers that CUPTI fills with activity records. Any thread may call these at any time. */
#ifndef CUWHY_PRELOAD_BUFFERS_H
#define CUWHY_PRELOAD_BUFFERS_H

#include <stdbool.h>
#include <stdint.h>

enum { BUFFER_BYTES = 1 << 20 };

uint8_t *lend_buffer(void); /* or NULL */

/* False for a buffer that another of CUPTI's clients lent, which must be left alone. */
bool reclaim_buffer(const uint8_t *buffer);
void recycle_buffer(uint8_t *reclaimed);

int lent_buffers(void);

#endif
