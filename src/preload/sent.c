#include "preload/sent.h"

#include <stdatomic.h>
#include <stddef.h>

enum { BUCKET_BITS = 14, WAYS = 8 };

static _Alignas(64) _Atomic uint64_t buckets[1 << BUCKET_BITS][WAYS];

static _Atomic uint64_t *bucket_of(uint64_t key)
{
    return buckets[key >> (64 - BUCKET_BITS)];
}

static _Atomic uint64_t *find(_Atomic uint64_t *bucket, uint64_t key)
{
    for (int way = 0; way < WAYS; way++)
        if (atomic_load_explicit(&bucket[way], memory_order_acquire) == key)
            return &bucket[way];
    return NULL;
}

bool was_sent(uint64_t key)
{
    return find(bucket_of(key), key);
}

void mark_sent(uint64_t key)
{
    if (was_sent(key))
        return;
    _Atomic uint64_t *empty = find(bucket_of(key), 0);
    atomic_store(empty ? empty : &bucket_of(key)[key % WAYS], key);
}

void forget_sent(uint64_t key)
{
    _Atomic uint64_t *slot = find(bucket_of(key), key);
    if (slot)
        atomic_store(slot, 0);
}
