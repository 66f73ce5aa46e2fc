/* Address intervals, which may overlap: added, sorted once, then searched. */
#ifndef CUWHY_WRITER_INTERVALS_H
#define CUWHY_WRITER_INTERVALS_H

#include "common/memory.h"

#include <stdint.h>

typedef struct {
    uint64_t low, high;
    uint64_t reach; /* the highest end among this interval and those before it */
    void *item;
    uint32_t rank; /* the highest wins among intervals that start together */
} interval;

typedef VECTOR(interval) interval_list;

void intervals_sort(interval_list *list);

/* The item of the innermost interval that holds the address, or NULL. */
void *intervals_find(const interval_list *list, uint64_t address);

#endif
