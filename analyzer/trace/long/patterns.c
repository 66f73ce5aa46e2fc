/* Patterns name sorts of calls, and never streams, events or addresses, which may be new in every
 * step. All memories here have a fixed size. What they forget only makes a pattern look new. */
#include "trace/long/patterns.h"

#include "trace/limits.h"

#include <math.h>

enum {
    /* Far more than the threads, streams, events and buffers that one step uses. */
    REMEMBERED_USES = 1 << 18,
    REMEMBERED_SETS = 1 << 18,
    REMEMBERED_PLACES = 1 << 21,
    MOST_PATTERNS = 1 << 21,
    /* Access sets are numbered by their first use, so the next ones will be asked for soon. */
    SETS_READ_AHEAD = 256
};

typedef enum { OF_THREAD, OF_STREAM, OF_EVENT, OF_MEMORY } used_thing;

typedef struct {
    uint64_t key;
    int64_t stream;
    uint32_t sort, sort_before;
    uint32_t when; /* by the count of calls that issued work */
} last_use;

typedef struct {
    int64_t id;
    uint64_t first, count; /* among all places that were ever read */
} access_set;

struct pattern_finder {
    const skim *s;
    map known;
    uint32_t now;
    last_use *uses;
    sqlite3_stmt *accesses;
    access_set *sets;
    uint64_t *places; /* the keys of the addresses that those name */
    uint64_t place_count;
    int64_t sets_read;
};

pattern_finder *patterns_begin(const skim *s)
{
    pattern_finder *f = NEW_ARRAY(pattern_finder, 1);
    *f = (pattern_finder){.s = s,
                          .uses = NEW_ARRAY(last_use, REMEMBERED_USES),
                          .sets = NEW_ARRAY(access_set, REMEMBERED_SETS),
                          .places = NEW_ARRAY(uint64_t, REMEMBERED_PLACES)};
    /* If the table is damaged, loading says so. */
    sqlite3_prepare_v2(s->database,
                       "SELECT access_set, allocation, address FROM accesses "
                       "WHERE access_set BETWEEN ? AND ? AND allocation ORDER BY access_set",
                       -1, &f->accesses, NULL);
    return f;
}

void patterns_end(pattern_finder *f)
{
    sqlite3_finalize(f->accesses);
    map_free(&f->known);
    free(f->uses);
    free(f->sets);
    free(f->places);
    free(f);
}

bool patterns_add(pattern_finder *f, uint64_t pattern)
{
    if (map_get(&f->known, pattern))
        return false;
    if (f->known.count == MOST_PATTERNS)
        map_free(&f->known);
    map_put(&f->known, pattern, true);
    return true;
}

static access_set *slot_of_set(const pattern_finder *f, int64_t id)
{
    return &f->sets[(uint64_t)id % REMEMBERED_SETS];
}

static void read_sets(pattern_finder *f, int64_t first, int64_t last)
{
    for (int64_t id = last; id >= first; id--)
        *slot_of_set(f, id) = (access_set){id, f->place_count, 0};
    sqlite3_bind_int64(f->accesses, 1, first);
    sqlite3_bind_int64(f->accesses, 2, last);
    while (sqlite3_step(f->accesses) == SQLITE_ROW) {
        access_set *set = slot_of_set(f, sqlite3_column_int64(f->accesses, 0));
        set->first = set->count++ ? set->first : f->place_count;
        f->places[f->place_count++ % REMEMBERED_PLACES] =
            hash_mix(hash_mix(OF_MEMORY, (uint64_t)sqlite3_column_int64(f->accesses, 1)),
                     (uint64_t)sqlite3_column_int64(f->accesses, 2));
    }
    sqlite3_reset(f->accesses);
    f->sets_read = MAX(f->sets_read, last);
}

static const access_set *set_with_id(pattern_finder *f, int64_t id)
{
    const access_set *set = slot_of_set(f, id);
    bool is_next = id > f->sets_read && id < INT64_MAX - SETS_READ_AHEAD;
    if (set->id != id || f->place_count - set->first > REMEMBERED_PLACES)
        read_sets(f, id, is_next ? id + SETS_READ_AHEAD : id);
    return set;
}

static last_use *use_of(const pattern_finder *f, uint64_t key)
{
    last_use *use = &f->uses[key % REMEMBERED_USES];
    if (use->key != key)
        *use = (last_use){.key = key};
    return use;
}

static void note_use(const pattern_finder *f, last_use *use, const skimmed_call *c, uint32_t sort)
{
    *use = (last_use){use->key, c->stream, sort, use->sort, f->now};
}

/* The last three calls of a thread or a stream. */
static bool add_sequence(pattern_finder *f, used_thing thing, int64_t id, const skimmed_call *c,
                         uint32_t sort)
{
    last_use *use = use_of(f, hash_mix(thing, (uint64_t)id));
    uint64_t before = (uint64_t)use->sort_before << 32 | use->sort;
    note_use(f, use, c, sort);
    return patterns_add(f, hash_mix(hash_mix(thing, sort), before));
}

/* The distance is taken in half octaves, which tells one step back from two, and two from three. */
static bool add_dependence(pattern_finder *f, used_thing thing, const last_use *use, uint32_t sort)
{
    float distance = use->sort ? (float)(f->now - use->when) + 1 : 1;
    uint64_t source = (uint64_t)ilogbf(distance * distance) << 32 | use->sort;
    return patterns_add(f, hash_mix(hash_mix(thing, sort), source));
}

static bool add_event(pattern_finder *f, int64_t event, const skimmed_call *c, uint32_t sort)
{
    last_use *record = use_of(f, hash_mix(OF_EVENT, (uint64_t)event));
    if (records_event(c)) {
        note_use(f, record, c, sort);
        return false;
    }
    if (c->kind != CALL_STREAM_WAIT_EVENT && c->kind != CALL_EVENT_SYNC)
        return false;
    bool is_forgotten = !record->sort && skim_saw_record(f->s, event);
    return !is_forgotten && add_dependence(f, OF_EVENT, record, sort);
}

static bool add_accesses(pattern_finder *f, const skimmed_call *c, uint32_t sort)
{
    const access_set *set = set_with_id(f, c->access_set);
    bool is_new = false;
    for (uint64_t at = set->first; at < set->first + MIN(set->count, ACCESS_LIMIT); at++) {
        last_use *use = use_of(f, f->places[at % REMEMBERED_PLACES]);
        if (use->sort && use->stream != c->stream)
            is_new |= add_dependence(f, OF_MEMORY, use, sort);
        note_use(f, use, c, sort);
    }
    return is_new;
}

bool patterns_add_call(pattern_finder *f, const skimmed_call *c, uint32_t sort)
{
    bool is_new = add_sequence(f, OF_THREAD, c->thread, c, sort);
    if (!c->took_effect)
        return is_new;
    f->now += kind_has(c->kind, KIND_WORKS);
    if (c->stream)
        is_new |= add_sequence(f, OF_STREAM, c->stream, c, sort);
    if (c->event)
        is_new |= add_event(f, c->event, c, sort);
    if (c->access_set > 0 && f->accesses)
        is_new |= add_accesses(f, c, sort);
    return is_new;
}
