/* The application's threads, by the numbers that records use. */
#ifndef CUWHY_PRELOAD_THREADS_H
#define CUWHY_PRELOAD_THREADS_H

#include "cuwhy/records.h"

/* Needs no ring. */
void describe_this_thread(thread_record *record);

/* This thread's number, defined in the ring if it is new; or 0. */
uint32_t this_thread(void);

#endif
