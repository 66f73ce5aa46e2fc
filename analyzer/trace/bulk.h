/* What work on millions of rows needs: several processors, and large arrays. */
#ifndef CUWHY_TRACE_BULK_H
#define CUWHY_TRACE_BULK_H

#include "common/memory.h"

/* How many threads are worth using on this many rows; at least 1. */
size_t workers_for(size_t rows);

/* Runs job(shared, 0) to job(shared, count - 1) on up to `workers` threads, the caller's among
 * them. All callers in the process share the spare processors. */
void parallel_for(size_t count, size_t workers, void (*job)(void *shared, size_t index),
                  void *shared);

/* As allocate_zeroed, but in huge pages where there are any: faulting in small ones takes longer
 * than most passes over them. */
void *allocate_large(size_t count, size_t size) __attribute__((returns_nonnull));
#define NEW_LARGE_ARRAY(type, count) ((type *)allocate_large(count, sizeof(type)))

/* Gives a vector that has no items yet its room. */
#define RESERVE(vector, room) \
    ((vector).capacity = (room), \
     (vector).items = allocate_large((vector).capacity, sizeof(__typeof__(*(vector).items))))

#endif
