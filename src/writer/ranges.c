#include "writer/ranges.h"

#include "writer/clock.h"
#include "writer/pointer_map.h"

#include <string.h>

/* So many are a program's leak: they are left open, and forgotten. */
enum { MOST_OPEN = 1 << 16 };

typedef struct {
    int64_t id, start_ns;
    uint32_t thread;
    char name[];
} open_range;

static void write_range(const range_table *ranges, const open_range *range, int64_t duration)
{
    database_run(ranges->db, "REPLACE INTO ranges VALUES (?, ?, ?, ?, ?)", "itiii", range->id,
                 range->name, nonzero(range->thread),
                 MAX(elapsed_ns(ranges->origin_ns, range->start_ns), NO_VALUE + 1), duration);
}

void ranges_begin(range_table *ranges, const range_record *record, uint32_t thread)
{
    if (ranges->open.count >= MOST_OPEN) {
        ranges_write_open(ranges);
        ranges_free(ranges);
    }
    size_t name_bytes = strlen(record->name) + 1;
    open_range *range = allocate_zeroed(1, sizeof *range + name_bytes);
    range->id = ++ranges->count;
    range->start_ns = record->time_ns;
    range->thread = thread;
    memcpy(range->name, record->name, name_bytes);
    free(map_get_pointer(&ranges->open, record->id));
    map_put_pointer(&ranges->open, record->id, range);
}

void ranges_end(range_table *ranges, const range_end_record *record)
{
    open_range *range = map_get_pointer(&ranges->open, record->id);
    if (!range)
        return;
    write_range(ranges, range, MAX(elapsed_ns(range->start_ns, record->time_ns), 0));
    map_remove(&ranges->open, record->id);
    free(range);
}

void ranges_write_open(range_table *ranges)
{
    for (size_t slot = 0; slot < ranges->open.capacity; slot++) {
        const open_range *range = (const open_range *)(uintptr_t)ranges->open.entries[slot].value;
        if (range && range->id > ranges->committed)
            write_range(ranges, range, NO_VALUE);
    }
    ranges->committed = ranges->count;
}

void ranges_free(range_table *ranges)
{
    map_free_with(&ranges->open, free);
}
