#include "preload/covering.h"

#include "cuwhy/vocabulary.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    uint32_t sides;
    bool by_allocation;
} grouping;

static int order_of(uint64_t left, uint64_t right)
{
    return (left > right) - (left < right);
}

static uint64_t owner_of(const memory_range *range)
{
    return range->memory == MEMORY_ARRAY ? range->address : range->allocation_address;
}

static int compare_groups(const void *left, const void *right, void *data)
{
    const grouping *how = data;
    const memory_range *a = left, *b = right;
    int order = 0;
    for (uint32_t i = 0; i < how->sides && !order; i++) {
        order = order_of(a[i].mode << 8 | a[i].memory, b[i].mode << 8 | b[i].memory);
        if (!order && how->by_allocation)
            order = order_of(owner_of(&a[i]), owner_of(&b[i]));
    }
    return order;
}

static uint64_t end_of(const memory_range *range)
{
    return range->address + (range->rows ? range->rows - 1 : 0) * range->pitch + range->bytes;
}

static void widen(memory_range *range, const memory_range *other)
{
    if (range->memory == MEMORY_ARRAY) { /* its address is a handle */
        range->bytes += other->bytes;
        return;
    }
    uint64_t end = end_of(range) > end_of(other) ? end_of(range) : end_of(other);
    if (other->address < range->address)
        *range = *other;
    range->bytes = end - range->address;
    range->rows = range->pitch = 0;
}

static uint32_t merge(memory_range *ranges, uint32_t count, grouping how)
{
    uint32_t sides = how.sides, kept = 0;
    qsort_r(ranges, count / sides, sides * sizeof *ranges, compare_groups, &how);
    for (uint32_t next = 0; next + sides <= count; next += sides) {
        if (kept && !compare_groups(&ranges[kept - sides], &ranges[next], &how)) {
            for (uint32_t i = 0; i < sides; i++)
                widen(&ranges[kept - sides + i], &ranges[next + i]);
        } else {
            memmove(&ranges[kept], &ranges[next], sides * sizeof *ranges);
            kept += sides;
        }
    }
    return kept;
}

uint32_t cover_ranges(memory_range *ranges, uint32_t count, uint32_t sides)
{
    uint32_t kept = merge(ranges, count, (grouping){sides, .by_allocation = true});
    return kept <= count / 2 ? kept : merge(ranges, kept, (grouping){.sides = sides});
}
