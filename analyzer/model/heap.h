/* A queue of things in the order of their times. All zeroes is an empty one. */
#ifndef CUWHY_MODEL_HEAP_H
#define CUWHY_MODEL_HEAP_H

#include "trace/trace.h"

typedef struct {
    nanos time;
    uint32_t index, tag;
} timed;

typedef VECTOR(timed) heap;

static inline bool comes_before(timed a, timed b)
{
    return a.time != b.time ? a.time < b.time : a.index < b.index;
}

static inline nanos heap_next(const heap *h)
{
    return h->count ? h->items[0].time : INT64_MAX;
}

static inline void heap_push(heap *h, timed item)
{
    PUSH(*h, item);
    size_t at = h->count - 1;
    for (; at && comes_before(item, h->items[(at - 1) / 2]); at = (at - 1) / 2)
        h->items[at] = h->items[(at - 1) / 2];
    h->items[at] = item;
}

static inline timed heap_pop(heap *h)
{
    timed first = h->items[0];
    timed moved = h->items[--h->count];
    size_t at = 0;
    for (size_t child = 1; child < h->count; child = 2 * at + 1) {
        child += child + 1 < h->count && comes_before(h->items[child + 1], h->items[child]);
        if (!comes_before(h->items[child], moved))
            break;
        h->items[at] = h->items[child];
        at = child;
    }
    h->items[at] = moved;
    return first;
}

#endif
