/* The unwinder does not say where it found each return address, so the stack is searched for them.
 * Stale copies are found too; they can only cause a miss, which then removes them. */
#include "preload/unwind_cache.h"

#include "preload/basics.h"
#include "preload/fork_guard.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* It reads other functions' frames, their padding included. */
#define READS_THE_STACK __attribute__((no_sanitize("address", "thread", "undefined")))

enum {
    BUCKETS = 1024,
    MOST_IN_BUCKET = 8,
    MOST_SLOTS = 256,
    MOST_BYTES = 1 << 20, /* of entries, in a thread */
    DEEPEST_STACK = 1 << 19,
    FILTER_BITS = 4096,
    OWN_FRAMES = 3 /* whose return addresses may lie below the search */
};

typedef struct {
    void *const *at;
    void *value;
} slot;

typedef struct known_stack {
    struct known_stack *next;
    uint64_t key;
    int depth, slot_count; /* no slots: this one cannot be recognised */
    void **addresses;
    slot slots[];
} known_stack;

typedef struct {
    known_stack *buckets[BUCKETS];
    uintptr_t low, high; /* the thread's own stack; a coroutine's lies elsewhere */
    size_t bytes;
} stack_cache;

static THREAD_LOCAL stack_cache *cache;
static pthread_key_t cache_key;
static bool has_cache_key;

static void free_cache(void *data)
{
    stack_cache *ended = data;
    cache = NULL;
    for (int i = 0; i < BUCKETS; i++) {
        for (known_stack *known = ended->buckets[i], *next; known; known = next) {
            next = known->next;
            free(known);
        }
    }
    free(ended);
}

static void make_cache_key(void)
{
    has_cache_key = !pthread_key_create(&cache_key, free_cache);
}

static void make_cache(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_cache_key);
    cache = has_cache_key ? calloc(1, sizeof *cache) : NULL;
    pthread_attr_t attributes;
    if (!cache || pthread_setspecific(cache_key, cache) ||
        pthread_getattr_np(pthread_self(), &attributes))
        return;
    void *low = NULL;
    size_t bytes = 0;
    pthread_attr_getstack(&attributes, &low, &bytes);
    pthread_attr_destroy(&attributes);
    cache->low = (uintptr_t)low;
    cache->high = cache->low + bytes;
}

READS_THE_STACK static bool still_holds(const known_stack *known)
{
    /* Outermost first, since that is where the stacks of one function's lines differ. */
    for (int i = known->slot_count; i-- > 0;)
        if (*known->slots[i].at != known->slots[i].value)
            return false;
    return known->slot_count;
}

READS_THE_STACK static void drop_stale_slots(known_stack *known)
{
    int kept = 0;
    for (int i = 0; i < known->slot_count; i++)
        if (*known->slots[i].at == known->slots[i].value)
            known->slots[kept++] = known->slots[i];
    known->slot_count = kept;
}

/* Whether the slots, which are in the stack's order, can hold every return address in its own. */
static bool covers_all(const slot *slots, int slot_count, void *const *addresses, int depth)
{
    int found = OWN_FRAMES;
    for (int i = 0; i < slot_count && found < depth; i++)
        found += slots[i].value == addresses[found];
    return found == depth;
}

READS_THE_STACK static int find_slots(slot *slots, void *const *from, void *const *addresses,
                                      int depth)
{
    uint64_t filter[FILTER_BITS / 64] = {0};
    for (int i = 0; i < depth; i++)
        filter[(uintptr_t)addresses[i] % FILTER_BITS / 64] |= (uint64_t)1
                                                              << (uintptr_t)addresses[i] % 64;
    int count = 0;
    for (void *const *at = from; (uintptr_t)(at + 1) <= cache->high; at++) {
        uintptr_t value = (uintptr_t)*at;
        bool is_the_result = at >= addresses && at < addresses + depth;
        if (is_the_result || !(filter[value % FILTER_BITS / 64] >> value % 64 & 1))
            continue;
        int i = 0;
        while (i < depth && addresses[i] != *at)
            i++;
        if (i < depth && count == MOST_SLOTS)
            return 0;
        if (i < depth)
            slots[count++] = (slot){at, *at};
    }
    return count;
}

static void remember(known_stack **bucket, uint64_t key, void *const *from, void *const *addresses,
                     int depth)
{
    size_t address_bytes = (size_t)depth * sizeof *addresses;
    int length = 0;
    for (known_stack *known = *bucket; known; known = known->next, length++) {
        if (known->key != key || known->depth != depth ||
            memcmp(known->addresses, addresses, address_bytes) != 0)
            continue;
        drop_stale_slots(known);
        if (!covers_all(known->slots, known->slot_count, addresses, depth))
            known->slot_count = 0;
        return;
    }
    if (length >= MOST_IN_BUCKET || cache->bytes >= MOST_BYTES)
        return;
    slot slots[MOST_SLOTS];
    int count = find_slots(slots, from, addresses, depth);
    count = covers_all(slots, count, addresses, depth) ? count : 0;
    size_t bytes = sizeof(known_stack) + (size_t)count * sizeof(slot) + address_bytes;
    known_stack *added = malloc(bytes);
    if (!added)
        return;
    *added = (known_stack){*bucket, key, depth, count, (void **)(added->slots + count)};
    memcpy(added->slots, slots, (size_t)count * sizeof(slot));
    memcpy(added->addresses, addresses, address_bytes);
    cache->bytes += bytes;
    *bucket = added;
}

__attribute__((noinline)) int unwind_cached(unwinder unwind, void **addresses, int capacity,
                                            uint64_t place)
{
    void *const *top = __builtin_frame_address(0);
    if (!cache)
        make_cache();
    bool usable =
        cache && (uintptr_t)top > cache->low && cache->high - (uintptr_t)top < DEEPEST_STACK;
    uint64_t key = mix(mix(mix(0, place), (uintptr_t)top), (uint64_t)capacity);
    known_stack **bucket = usable ? &cache->buckets[(key >> 32) % BUCKETS] : NULL;
    for (const known_stack *known = bucket ? *bucket : NULL; known; known = known->next) {
        if (known->key == key && still_holds(known)) {
            memcpy(addresses, known->addresses, (size_t)known->depth * sizeof *addresses);
            return known->depth;
        }
    }
    hold_off_fork();
    int depth = unwind(addresses, capacity);
    allow_fork();
    if (bucket && depth > OWN_FRAMES)
        remember(bucket, key, top, addresses, depth);
    return depth;
}
