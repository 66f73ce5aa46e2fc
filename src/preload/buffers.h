/* The buffers that CUPTI fills with activity records. Any thread may call these at any time. */
#ifndef CUWHY_PRELOAD_BUFFERS_H
#define CUWHY_PRELOAD_BUFFERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LARGEST_BUFFER = 1 << 20 };

uint8_t *lend_buffer(size_t *bytes); /* or NULL */

/* False for a buffer that another of CUPTI's clients lent, which must be left alone. */
bool reclaim_buffer(const uint8_t *buffer);
void recycle_buffer(uint8_t *reclaimed, size_t bytes, size_t filled);

/* Sizes the next buffers. One thread calls it, once in each flush period. */
void pace_buffers(void);

int lent_buffers(void);

#endif
