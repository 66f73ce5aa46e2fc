#include "writer/intervals.h"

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
    size_t after = 0;
    for (size_t end = list->count; after < end;) {
        size_t middle = after + (end - after) / 2;
        if (list->items[middle].low <= address)
            after = middle + 1;
        else
            end = middle;
    }
    for (; after && list->items[after - 1].reach > address; after--)
        if (list->items[after - 1].high > address)
            return list->items[after - 1].item;
    return NULL;
}
