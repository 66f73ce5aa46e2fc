#include "writer/intervals.h"

#include "common/search.h"

static int by_start(const void *left, const void *right)
{
    const interval *a = left;
    const interval *b = right;
    return a->low != b->low ? COMPARE(a->low, b->low) : COMPARE(a->rank, b->rank);
}

void intervals_sort(interval_list *list)
{
    SORT(*list, by_start);
    uint64_t reach = 0;
    EACH (each, *list)
        each->reach = reach = MAX(reach, each->high);
}

void *intervals_find(const interval_list *list, uint64_t address)
{
    size_t after = FIRST_NOT(at, 0, list->count, list->items[at].low <= address);
    for (; after && list->items[after - 1].reach > address; after--)
        if (list->items[after - 1].high > address)
            return list->items[after - 1].item;
    return NULL;
}
