/* CUPTI's activity records: what ran on the GPU, and when. */
#ifndef CUWHY_PRELOAD_ACTIVITY_H
#define CUWHY_PRELOAD_ACTIVITY_H

#include <stdbool.h>

/* Reports why, if it fails. From then on records are collected every 100 ms and at exit. */
bool start_activity(void);

void count_contexts(int change);
void flush_before_reset(void);
void flush_after_reset(void);

#endif
