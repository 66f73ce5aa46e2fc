/* A hash map from 64-bit keys to non-zero 64-bit values, flat because it sits on the paths that
 * run once per CUDA call. All zeroes is an empty one. */
#ifndef CUWHY_COMMON_MAP_H
#define CUWHY_COMMON_MAP_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t key, value;
} map_entry;

typedef struct {
    map_entry *entries;
    size_t count, capacity;
} map;

uint64_t map_get(const map *table, uint64_t key); /* 0 if absent */
void map_put(map *table, uint64_t key, uint64_t value);
void map_remove(map *table, uint64_t key);
void map_free(map *table);

/* Keys for longer things. Stored finding ids depend on hash_text, so it must not change. */
uint64_t hash_mix(uint64_t seed, uint64_t value);
uint64_t hash_text(uint64_t seed, const char *text);

#endif
