#include "common/map.h"

#include "common/memory.h"

uint64_t hash_mix(uint64_t seed, uint64_t value)
{
    uint64_t bits = (seed ^ (seed >> 29)) * UINT64_C(0x9e3779b97f4a7c15) + value + 1;
    bits = (bits ^ (bits >> 32)) * UINT64_C(0xd6e8feb86659fd93);
    return bits ^ (bits >> 32);
}

uint64_t hash_text(uint64_t seed, const char *text)
{
    for (; text && *text; text++)
        seed = hash_mix(seed, (unsigned char)*text);
    return hash_mix(seed, 0);
}

static size_t home_of(const map *table, uint64_t key)
{
    return hash_mix(0, key) & (table->capacity - 1);
}

static map_entry *find(const map *table, uint64_t key)
{
    size_t slot = home_of(table, key);
    while (table->entries[slot].value && table->entries[slot].key != key)
        slot = (slot + 1) & (table->capacity - 1);
    return &table->entries[slot];
}

static void grow(map *table)
{
    map larger = {.count = table->count, .capacity = table->capacity ? table->capacity * 2 : 16};
    larger.entries = NEW_ARRAY(map_entry, larger.capacity);
    for (size_t slot = 0; slot < table->capacity; slot++)
        if (table->entries[slot].value)
            *find(&larger, table->entries[slot].key) = table->entries[slot];
    free(table->entries);
    *table = larger;
}

uint64_t map_get(const map *table, uint64_t key)
{
    return table->count ? find(table, key)->value : 0;
}

void map_put(map *table, uint64_t key, uint64_t value)
{
    if (!value) {
        map_remove(table, key);
        return;
    }
    if (table->count * 2 >= table->capacity)
        grow(table);
    map_entry *entry = find(table, key);
    table->count += !entry->value;
    *entry = (map_entry){key, value};
}

void map_remove(map *table, uint64_t key)
{
    if (!map_get(table, key))
        return;
    size_t mask = table->capacity - 1;
    size_t hole = (size_t)(find(table, key) - table->entries);
    /* Entries that probed past the hole move back into it, so no tombstones are needed. */
    for (size_t slot = (hole + 1) & mask; table->entries[slot].value; slot = (slot + 1) & mask) {
        size_t home = home_of(table, table->entries[slot].key);
        if (((slot - home) & mask) >= ((slot - hole) & mask)) {
            table->entries[hole] = table->entries[slot];
            hole = slot;
        }
    }
    table->entries[hole].value = 0;
    table->count--;
}

void map_free(map *table)
{
    free(table->entries);
    *table = (map){0};
}
