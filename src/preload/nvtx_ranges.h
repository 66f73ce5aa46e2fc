/* The NVTX ranges that are open. One that begins outside a window, or before CUDA starts, waits
 * here and reaches the trace if it is still open when recording begins. All preserve errno. */
#ifndef CUWHY_PRELOAD_NVTX_RANGES_H
#define CUWHY_PRELOAD_NVTX_RANGES_H

#include <stdint.h>

/* Before the first range; safe to repeat. */
void prepare_ranges(void);

/* Each domain has its own stack in each thread. Both return the range's depth, from 0, or -1. */
int push_range(const void *domain, const char *name);
int pop_range(const void *domain);

uint64_t start_range(const char *name);
void end_range(uint64_t id);

/* Sends those that wait, if a window is open. */
void announce_open_ranges(void);

#endif
