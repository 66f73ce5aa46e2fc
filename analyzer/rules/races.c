/* One walk over the calls, which keeps each allocation's uses until the host knows them done. */
#include "rules/races.h"

#include "model/builder.h"
#include "model/order.h"
#include "rules/race_judge.h"
#include "trace/scope.h"

/* These bound time and memory. Past them a race can be missed, but none is made up. */
enum { MOST_OPEN_USES = 256, MOST_UNDECIDED = 1 << 18, MOST_RACES = 1 << 14 };
enum { MOST_QUIET_RACES = 8 };

typedef struct {
    VECTOR(memory_use) open;
    uint32_t last_kernel;
} buffer_uses;

typedef struct {
    ordering_faults *faults;
    const trace *t;
    order known;
    race_judge judge;
    buffer_uses *buffers;
    uint32_t *lifetime_of; /* by call: the allocation that it makes or frees in stream order */
    uint32_t *known_at;    /* by call: when it was found to be done, for an upload */
    bool *consumed;        /* by call: an upload that a kernel is ordered after */
    VECTOR(race) undecided;
    map seen;
    index_list *early_waits; /* by event */
    bool *site_binds;        /* by site: a wait there once found its record */
} finder;

static uint64_t party_key(const finder *f, const memory_use *use)
{
    return (uint64_t)f->known.m->sites.of_call[use->call] << 32 |
           f->t->calls.items[use->call].stream;
}

static void add_race(finder *f, race found)
{
    ordering_faults *faults = f->faults;
    uint64_t key =
        hash_mix(hash_mix(party_key(f, &found.earlier), party_key(f, &found.later)), found.level);
    if (!map_get(&f->seen, key)) {
        if (faults->races.count >= (found.level == RACE_QUIET ? MOST_RACES / 2 : MOST_RACES))
            return;
        map_put(&f->seen, key, 1);
        PUSH(faults->races, found);
    }
    faults->level[found.cause] = (uint8_t)MAX(faults->level[found.cause], found.level);
}

static void meet(finder *f, const memory_use *earlier, const memory_use *later)
{
    if (precedes_current(&f->known, earlier->call)) {
        f->consumed[earlier->call] |= is_pointer(later);
        return;
    }
    race found = {*earlier, *later, later->call, judge_race(&f->judge, earlier, later)};
    if (!found.level || window_at(f->t, f->t->calls.items[earlier->call].start) !=
                            window_at(f->t, f->t->calls.items[later->call].start))
        return;
    if (found.level != RACE_IF_UNUSED) {
        add_race(f, found);
    } else if (f->undecided.count < MOST_UNDECIDED) {
        found.cause = is_pointer(later) ? earlier->call : later->call;
        PUSH(f->undecided, found);
    }
}

/* Whatever is unordered with the earlier one is so with the later one too. */
static bool stands_for(const trace *t, const memory_use *later, const memory_use *earlier)
{
    const memory_access *a = &later->access;
    const memory_access *b = &earlier->access;
    return t->calls.items[later->call].stream == t->calls.items[earlier->call].stream &&
           a->address == b->address && a->bytes == b->bytes && a->pitch == b->pitch &&
           is_pointer(later) == is_pointer(earlier) && later->may_write >= earlier->may_write &&
           later->doubtful <= earlier->doubtful;
}

static memory_use lifetime_use(const trace *t, uint32_t index, uint32_t allocation_index)
{
    const allocation *whole = &t->allocations.items[allocation_index];
    return (memory_use){.access = {.address = whole->address,
                                   .bytes = whole->bytes,
                                   .allocation = allocation_index,
                                   .mode = ACCESS_WRITE},
                        .call = index,
                        .may_write = true};
}

static void add_use(finder *f, memory_use use)
{
    uint32_t in = use.access.allocation;
    uint32_t freed = f->t->allocations.items[in].freed_by;
    if (freed && freed < use.call && f->t->calls.items[freed].kind == CALL_FREE_ASYNC &&
        took_effect(&f->t->calls.items[freed])) {
        if (!use.doubtful && !use.in_graph)
            add_race(f, (race){lifetime_use(f->t, freed, in), use, use.call, RACE_CERTAIN});
        return;
    }
    if (!f->judge.shared[in])
        return;
    buffer_uses *uses = &f->buffers[in];
    size_t kept = 0;
    size_t quiet_races = 0;
    for (size_t i = uses->open.count == MOST_OPEN_USES; i < uses->open.count; i++) {
        const memory_use *other = &uses->open.items[i];
        if (host_knows_done(&f->known, other->call)) {
            f->known_at[other->call] = use.call;
            continue;
        }
        /* Two kernels make a quiet race at most, and a few of those say all about this call. */
        quiet_races += is_pointer(other) && is_pointer(&use) && f->faults->level[use.call];
        bool adds_nothing = is_pointer(other) && quiet_races > MOST_QUIET_RACES;
        if (other->call != use.call && !adds_nothing)
            meet(f, other, &use);
        if (stands_for(f->t, &use, other))
            f->consumed[other->call] = true;
        else
            uses->open.items[kept++] = *other;
    }
    uses->open.count = kept;
    PUSH(uses->open, use);
    uses->last_kernel = is_pointer(&use) ? use.call : uses->last_kernel;
}

static void add_uses(finder *f, uint32_t index, const call *named)
{
    EACH_ACCESS (access, f->t, named)
        if (access->allocation)
            add_use(f, use_of(&f->judge, index, named, access));
}

/* A record that depends on the wait is the next lap's: that wait was the first lap of a loop. */
static void track_event(finder *f, uint32_t index)
{
    const call *c = &f->t->calls.items[index];
    uint32_t *early_wait = f->faults->early_wait;
    index_list *waits = &f->early_waits[c->event];
    if (c->kind == CALL_EVENT_RECORD) {
        EACH (wait, *waits)
            early_wait[*wait] = f->t->calls.items[*wait].stream &&
                                        precedes_current(&f->known, *wait) &&
                                        !host_knows_done(&f->known, *wait)
                                    ? 0
                                    : index;
        waits->count = 0;
    } else if (c->kind == CALL_STREAM_WAIT_EVENT || c->kind == CALL_EVENT_SYNC) {
        if (is_unrecorded(&f->known, c->event)) {
            early_wait[index] = index;
            PUSH(*waits, index);
        } else {
            f->site_binds[f->known.m->sites.of_call[index]] = true;
        }
    }
}

static void track_call(finder *f, uint32_t index)
{
    const call *c = &f->t->calls.items[index];
    if (c->event)
        track_event(f, index);
    if (f->t->streams.items[c->stream].kind == STREAM_UNKNOWN || !window_at(f->t, c->start))
        return;
    if (c->kind == CALL_GRAPH_LAUNCH)
        EACH_OP (op, c)
            add_uses(f, index, &f->t->calls.items[captured_call(f->t, op)]);
    else if (issues_work(c))
        add_uses(f, index, c);
    else if (is_lifetime_call(c) && f->lifetime_of[index])
        add_use(f, lifetime_use(f->t, index, f->lifetime_of[index]));
}

static void decide(finder *f)
{
    const model *m = f->known.m;
    EACH (found, f->undecided) {
        uint32_t known_at = f->known_at[found->cause];
        found->level = RACE_POSSIBLE;
        if (!f->consumed[found->cause] &&
            !(known_at && f->buffers[found->later.access.allocation].last_kernel >= known_at))
            add_race(f, *found);
    }
    EACH_ROW (index, f->t->calls)
        if (f->faults->early_wait[index] && f->site_binds[m->sites.of_call[index]])
            f->faults->early_wait[index] = 0;
}

static bool can_go_wrong(const model *m)
{
    bool pooled = false;
    EACH (item, m->t->allocations)
        pooled |= is_lifetime_call(&m->t->calls.items[item->created_by]);
    return m->working_streams > 1 || m->t->events.count > 1 || pooled;
}

void find_ordering_faults(ordering_faults *faults, const model *m)
{
    const trace *t = m->t;
    *faults = (ordering_faults){0};
    /* A dropped call could be the very wait that is missing, and an import lacks the events. */
    if (t->dropped_calls || t->unsupported_rules || !can_go_wrong(m))
        return;
    faults->level = NEW_ARRAY(uint8_t, t->calls.count);
    faults->early_wait = NEW_ARRAY(uint32_t, t->calls.count);
    finder f = {.faults = faults,
                .t = t,
                .buffers = NEW_ARRAY(buffer_uses, t->allocations.count),
                .lifetime_of = NEW_ARRAY(uint32_t, t->calls.count),
                .known_at = NEW_ARRAY(uint32_t, t->calls.count),
                .consumed = NEW_ARRAY(bool, t->calls.count),
                .early_waits = NEW_ARRAY(index_list, t->events.count),
                .site_binds = NEW_ARRAY(bool, m->sites.sites.count)};
    EACH_ROW (index, t->allocations)
        f.lifetime_of[t->allocations.items[index].created_by] =
            f.lifetime_of[t->allocations.items[index].freed_by] = index;
    order_begin(&f.known, m);
    race_judge_begin(&f.judge, m);
    EACH_ROW (index, t->calls) {
        order_enter(&f.known, index);
        if (took_effect(&t->calls.items[index]))
            track_call(&f, index);
        order_leave(&f.known);
    }
    decide(&f);

    for (size_t i = 0; i < t->allocations.count; i++)
        free(f.buffers[i].open.items);
    for (size_t i = 0; i < t->events.count; i++)
        free(f.early_waits[i].items);
    race_judge_end(&f.judge);
    order_end(&f.known);
    map_free(&f.seen);
    void *arrays[] = {f.buffers,         f.lifetime_of, f.known_at,  f.consumed,
                      f.undecided.items, f.early_waits, f.site_binds};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}

void ordering_faults_free(ordering_faults *faults)
{
    free(faults->races.items);
    free(faults->level);
    free(faults->early_wait);
}
