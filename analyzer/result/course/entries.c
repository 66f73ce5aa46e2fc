/* A rank's collectives, each with the kernel that ran it. */
#include "result/course/builder.h"

#include "model/builder.h"
#include "trace/abridgement.h"

typedef VECTOR(course_entry) entry_list;

/* Collectives are numbered in their communicator, and sends and receives by their peer too. */
static int64_t next_number(map *counts, const collective *asked)
{
    uint64_t key = hash_mix(hash_mix(0, asked->communicator),
                            asked->peer < 0 ? 0 : hash_mix(asked->function, (uint64_t)asked->peer));
    map_put(counts, key, map_get(counts, key) + 1);
    return (int64_t)map_get(counts, key) - 1;
}

static course_entry run_by(const course_builder *b, course_entry entry, uint32_t op)
{
    uint32_t index = b->t->ops.items[op].call;
    entry.left = b->t->ops.items[op].end;
    if (index >= b->first_call && index < b->end_call && is_nccl_op(b->t, op))
        entry.stop = b->stop_of_op[op - b->first_op];
    return entry;
}

/* A captured collective runs at each launch of its graph. `asked` is by row. */
static void add_repeats(entry_list *entries, const course_builder *b, course_entry *asked)
{
    const trace *t = b->t;
    map first_row = {0}; /* by call; the rows of one launch follow each other */
    for (uint32_t row = (uint32_t)t->collectives.count - 1; row; row--)
        if (t->calls.items[t->collectives.items[row].call].flags & CALL_CAPTURED)
            map_put(&first_row, t->collectives.items[row].call, row);
    for (uint32_t op = 1; first_row.count && op < t->ops.count; op++) {
        uint32_t index = captured_call(t, op);
        for (size_t row = map_get(&first_row, index);
             row && row < t->collectives.count && t->collectives.items[row].call == index; row++) {
            asked[row].repeat++;
            asked[row].entered = t->calls.items[t->ops.items[op].call].start;
            PUSH(*entries, run_by(b, asked[row], op));
        }
    }
    map_free(&first_row);
}

static int by_entry(const void *left, const void *right)
{
    const course_entry *a = left, *b = right;
    return a->entered != b->entered ? COMPARE(a->entered, b->entered)
                                    : COMPARE(a->sequence, b->sequence);
}

static void add_groups(course *own, const course_builder *b)
{
    VECTOR(course_group) groups = {0};
    EACH_ROW (index, b->t->communicators) {
        const communicator *c = &b->t->communicators.items[index];
        PUSH(groups, (course_group){c->hash, c->size, c->rank});
    }
    KEEP_LIST(b->memory, own->groups, groups);
}

bool loses_count_of_collectives(const trace *t)
{
    if (!is_abridged(t) || t->collectives.count == 1)
        return false;
    EACH_ROW (row, t->collectives)
        if (t->collectives.items[row].sequence < 0)
            return true;
    EACH_ROW (op, t->ops)
        if (t->ops.items[op].graph_node && is_nccl_op(t, op))
            return true;
    return false;
}

static uint64_t series_of_entry(const course_builder *b, const course_entry *entry)
{
    uint64_t key = hash_mix(0, entry->group);
    return entry->peer < 0 ? key
                           : hash_text(hash_mix(key, (uint64_t)entry->peer),
                                       b->activities.items[entry->activity].name);
}

/* Drops the entries before `first`. Another rank may still have them, and would take this one for
 * absent if a whole series were gone. So the last of such a series stays, as one that was over by
 * the time at which the rest begin. */
static void drop_entries(entry_list *entries, const course_builder *b, size_t first, nanos time)
{
    map seen = {0};
    size_t kept = first;
    for (size_t at = entries->count; first && at-- > 0;) {
        course_entry entry = entries->items[at];
        uint64_t series = series_of_entry(b, &entry);
        if (at < first && !map_get(&seen, series)) {
            entry.entered = entry.left = time;
            entry.stop = 0;
            entries->items[--kept] = entry;
        }
        map_put(&seen, series, true);
    }
    map_free(&seen);
    DROP_FIRST(*entries, kept);
    if (kept && entries->count) {
        entries->capacity = entries->count;
        entries->items = checked(realloc(entries->items, entries->count * sizeof *entries->items));
    }
}

/* Of an abridged trace, only the end of the main loop is loaded in all ranks. */
static void keep_last_entries(entry_list *entries, const course_builder *b, size_t most)
{
    const abridgement *a = &b->t->abridged;
    nanos since = is_abridged(b->t) ? a->passages.items[a->loop_end].time.start : NO_TIME;
    size_t first = entries->count > most ? entries->count - most : 0;
    while (first < entries->count && entries->items[first].entered < since)
        first++;
    drop_entries(entries, b, first, first < entries->count ? entries->items[first].entered : since);
}

void entries_describe(course *own, course_builder *b, size_t most)
{
    const trace *t = b->t;
    add_groups(own, b);
    entry_list entries = {0};
    course_entry *asked = NEW_ARRAY(course_entry, t->collectives.count);
    map counts = {0};
    bool has_lost_count = loses_count_of_collectives(t);
    EACH_ROW (row, t->collectives) {
        const collective *item = &t->collectives.items[row];
        const call *launch = &t->calls.items[item->call];
        own->is_counted |= item->sequence < 0;
        asked[row] = (course_entry){.group = item->communicator ? item->communicator - 1 : 0,
                                    .activity = activity_of_collective(b, item),
                                    .sequence = item->sequence < 0 ? next_number(&counts, item)
                                                                   : item->sequence,
                                    .peer = item->peer,
                                    .bytes = item->bytes,
                                    .entered = item->time,
                                    .left = passage_at(t, item->time) ? NO_TIME : item->time};
        if (item->communicator && !(has_lost_count && item->sequence < 0))
            PUSH(entries, item->call && launch->op_count ? run_by(b, asked[row], launch->first_op)
                                                         : asked[row]);
    }
    if (own->groups.count && !is_abridged(t))
        add_repeats(&entries, b, asked);
    SORT(entries, by_entry);
    keep_last_entries(&entries, b, most);
    /* A replay with only some of the collectives would take the waits in the others for work. */
    for (size_t at = 0; has_lost_count && at < entries.count; at++)
        entries.items[at].stop = 0;
    KEEP_LIST(b->memory, own->entries, entries);
    free(asked);
    map_free(&counts);
}
