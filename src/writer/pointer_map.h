/* A map whose values are pointers. */
#ifndef CUWHY_WRITER_POINTER_MAP_H
#define CUWHY_WRITER_POINTER_MAP_H

#include "common/map.h"

static inline void *map_get_pointer(const map *table, uint64_t key)
{
    return (void *)(uintptr_t)map_get(table, key);
}

static inline void map_put_pointer(map *table, uint64_t key, const void *pointer)
{
    map_put(table, key, (uintptr_t)pointer);
}

static inline void map_free_with(map *table, void (*release)(void *))
{
    for (size_t slot = 0; slot < table->capacity; slot++)
        if (table->entries[slot].value)
            release((void *)(uintptr_t)table->entries[slot].value);
    map_free(table);
}

#endif
