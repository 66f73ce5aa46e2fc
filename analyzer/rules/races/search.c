/* One walk over the calls, which keeps each allocation's uses until the host knows them done. */
#include "rules/races/search.h"

#include "model/builder.h"
#include "model/clocks.h"
#include "model/ordering.h"
#include "rules/races/fences.h"
#include "rules/races/fold.h"
#include "rules/races/judge.h"
#include "trace/scope.h"

/* These bound time and memory. Past them a race can be missed, but none is made up. */
enum { MOST_OPEN_USES = 256, MOST_UNDECIDED = 1 << 18, MOST_RACES = 1 << 14 };
/* One allocation of PyTorch's may hold all its tensors, so its kernels' pointers are kept by
 * granule. A granule has room for MOST_OPEN_USES of its smallest blocks, and a range is followed
 * for 512 MiB. */
enum { GRANULE_BYTES = MOST_OPEN_USES * 512, MOST_GRANULES = 4096 };
/* Quiet races are kept only while the list is shorter, so that they leave room for likely ones. */
enum { ROOM_FOR_QUIET_RACES = MOST_RACES / 2 };

typedef VECTOR(memory_use) use_list;

typedef struct {
    use_list open;
    bool has_granules;
    uint32_t last_kernel;
} buffer_uses;

typedef struct {
    ordering_faults *faults;
    const trace *t;
    stream_clocks known;
    race_judge judge;
    incidental_fences fences;
    buffer_uses *buffers;
    VECTOR(use_list) granules;
    map granule_of; /* from 1 */
    map split;      /* the addresses that different kernels write at once, each its own part */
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
    if (!call_weight(f->t, found.cause))
        return;
    ordering_faults *faults = f->faults;
    uint64_t key = hash_mix(hash_mix(party_key(f, &found.earlier), party_key(f, &found.later)),
                            (uint64_t)found.level << 1 | found.reuses_block);
    if (!map_get(&f->seen, key)) {
        if (faults->races.count >= (found.level == RACE_QUIET ? ROOM_FOR_QUIET_RACES : MOST_RACES))
            return;
        map_put(&f->seen, key, 1);
        PUSH(faults->races, found);
    }
    /* Format 1 had two kernels as quiet, and no download past a kernel's pointer. */
    const memory_use *kernel = is_pointer(&found.earlier) ? &found.earlier : &found.later;
    const memory_use *other = is_pointer(&found.earlier) ? &found.later : &found.earlier;
    faults->is_new[found.cause] |=
        found.level == RACE_POSSIBLE && is_pointer(kernel) &&
        (is_pointer(other) || !kernel->is_inferred ||
         (!stores(other) && other->access.address > kernel->access.address));
    faults->level[found.cause] = (uint8_t)MAX(faults->level[found.cause], found.level);
}

static race_timing timing_of(const trace *t, const race *r)
{
    const call *first = &t->calls.items[r->earlier.call];
    const call *second = &t->calls.items[r->later.call];
    if (first->op_count != 1 || second->op_count != 1)
        return RAN_UNSEEN;
    const operation *a = &t->ops.items[first->first_op];
    const operation *b = &t->ops.items[second->first_op];
    return b->start >= a->end ? RAN_APART : b->end <= a->start ? RAN_REVERSED : RAN_TOGETHER;
}

/* The caching allocator hands a freed block out again at once, in the stream that it belongs to. */
static bool reuses_block(const finder *f, const race *r)
{
    return framework_of_use(&f->judge.reader, r->later.call) == FRAMEWORK_TORCH &&
           r->later.effect == EFFECT_WRITES && r->later.access.memory == MEMORY_DEVICE &&
           f->t->calls.items[r->later.call].stream ==
               f->judge.layout.allocations[r->later.access.allocation].first_stream;
}

static uint64_t address_key(const memory_use *use)
{
    return hash_mix(use->access.allocation, use->access.address);
}

/* Where two kernels share the writing of an array, a third may need only one of their parts. */
static bool is_split(finder *f, const race *r)
{
    if (is_pointer(&r->earlier) && is_pointer(&r->later) && stores(&r->earlier) &&
        stores(&r->later) && r->level == RACE_POSSIBLE)
        map_put(&f->split, address_key(&r->later), 1);
    return map_get(&f->split, address_key(is_pointer(&r->later) ? &r->later : &r->earlier));
}

/* `free_call` is the free that alone orders them, if any. */
static void meet(finder *f, const memory_use *earlier, const memory_use *later, uint32_t free_call)
{
    const call *calls = f->t->calls.items;
    if (free_call ? calls[earlier->call].stream == calls[later->call].stream
                  : clocks_precedes(&f->known, earlier->call)) {
        f->consumed[earlier->call] |= is_pointer(later);
        return;
    }
    race_level level = race_judge_pair(&f->judge, earlier, later);
    if (!level || (free_call && level < RACE_LIKELY) ||
        window_at(f->t, calls[earlier->call].start) != window_at(f->t, calls[later->call].start))
        return;
    race found = {.earlier = *earlier, .later = *later, .cause = later->call, .level = level};
    found.timing = timing_of(f->t, &found);
    found.reuses_block = reuses_block(f, &found);
    found.is_likely = !is_split(f, &found) && level == RACE_LIKELY;
    if (free_call)
        found.fence = free_call;
    else if (found.timing == RAN_APART && f->fences.load > earlier->call)
        found.fence = f->fences.load;
    if (level == RACE_LIKELY || free_call) {
        bool went_wrong = found.is_likely && !free_call && found.timing >= RAN_TOGETHER;
        found.level = went_wrong ? RACE_CERTAIN : RACE_POSSIBLE;
        f->faults->is_new[found.cause] = true;
    } else if (level == RACE_CERTAIN && found.fence) {
        found.level = RACE_POSSIBLE;
    }
    if (level != RACE_IF_UNUSED) {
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
           is_pointer(later) == is_pointer(earlier) && later->effect == earlier->effect &&
           later->place == earlier->place && later->offsets == earlier->offsets &&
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
                        .effect = EFFECT_WRITES};
}

/* Drops the uses that are done, and those that this one stands for. */
static void meet_all(finder *f, use_list *open, const memory_use *use)
{
    size_t kept = 0;
    for (size_t i = open->count == MOST_OPEN_USES; i < open->count; i++) {
        const memory_use *other = &open->items[i];
        bool is_done = clocks_host_knows_done(&f->known, other->call);
        uint32_t free_call = is_done ? fences_only_free(&f->fences, other->call, use->call) : 0;
        if (is_done && !f->known_at[other->call])
            f->known_at[other->call] = use->call;
        if (is_done && !free_call)
            continue;
        bool is_apart =
            is_pointer(other) && is_pointer(use) && other->access.address != use->access.address;
        if (other->call != use->call && !is_apart)
            meet(f, other, use, free_call);
        if (stands_for(f->t, use, other))
            f->consumed[other->call] = true;
        else
            open->items[kept++] = *other;
    }
    open->count = kept;
}

static uint64_t granule_key(const memory_use *use, uint64_t later_by)
{
    return hash_mix(use->access.allocation, use->access.address / GRANULE_BYTES + later_by);
}

static void meet_granules(finder *f, const memory_use *use)
{
    uint64_t reach = (use->access.address % GRANULE_BYTES + use->access.bytes) / GRANULE_BYTES;
    for (uint64_t i = 0; i <= MIN(reach, MOST_GRANULES); i++) {
        uint64_t number = map_get(&f->granule_of, granule_key(use, i));
        if (number)
            meet_all(f, &f->granules.items[number - 1], use);
    }
}

static use_list *list_for(finder *f, const memory_use *use)
{
    buffer_uses *uses = &f->buffers[use->access.allocation];
    if (!is_pointer(use) || framework_of_use(&f->judge.reader, use->call) != FRAMEWORK_TORCH ||
        is_lifetime_call(
            &f->t->calls.items[f->t->allocations.items[use->access.allocation].created_by]))
        return &uses->open;
    uses->has_granules = true;
    if (!map_get(&f->granule_of, granule_key(use, 0))) {
        PUSH(f->granules, (use_list){0});
        map_put(&f->granule_of, granule_key(use, 0), f->granules.count);
    }
    return &f->granules.items[map_get(&f->granule_of, granule_key(use, 0)) - 1];
}

static void add_use(finder *f, memory_use use)
{
    uint32_t in = use.access.allocation;
    uint32_t freed = f->t->allocations.items[in].freed_by;
    if (use.effect == EFFECT_NONE)
        return;
    if (freed && freed < use.call && f->t->calls.items[freed].kind == CALL_FREE_ASYNC &&
        took_effect(&f->t->calls.items[freed])) {
        if (!use.doubtful && !use.in_graph)
            add_race(f, (race){.earlier = lifetime_use(f->t, freed, in),
                               .later = use,
                               .cause = use.call,
                               .level = RACE_CERTAIN});
        return;
    }
    if (!f->judge.layout.allocations[in].is_shared)
        return;
    buffer_uses *uses = &f->buffers[in];
    meet_all(f, &uses->open, &use);
    if (uses->has_granules)
        meet_granules(f, &use);
    use_list *open = list_for(f, &use);
    PUSH(*open, use);
    uses->last_kernel = is_pointer(&use) ? use.call : uses->last_kernel;
}

static void add_uses(finder *f, uint32_t index, const call *named)
{
    EACH_ACCESS (access, f->t, named)
        if (access->allocation)
            add_use(f, read_use(&f->judge.reader, index, named, access));
}

/* A record that depends on the wait is the next lap's: that wait was the first lap of a loop. */
static void track_event(finder *f, uint32_t index)
{
    const call *c = &f->t->calls.items[index];
    uint32_t *early_wait = f->faults->early_wait;
    index_list *waits = &f->early_waits[c->event];
    if (order_of_call(c).signals == SIGNALS_EVENT) {
        EACH (wait, *waits)
            early_wait[*wait] = f->t->calls.items[*wait].stream &&
                                        clocks_precedes(&f->known, *wait) &&
                                        !clocks_host_knows_done(&f->known, *wait)
                                    ? 0
                                    : index;
        waits->count = 0;
    } else if (c->kind == CALL_STREAM_WAIT_EVENT || c->kind == CALL_EVENT_SYNC) {
        if (clocks_event_is_unrecorded(&f->known, c->event)) {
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

/* A race that only its kernels' evidence shows is left to unrecorded-event, if the wait that was
 * meant to prevent it found no record. */
static void drop_races_of_early_waits(finder *f)
{
    const model *m = f->known.m;
    ordering_faults *faults = f->faults;
    bool *waited_in_vain = NEW_ARRAY(bool, f->t->streams.count);
    EACH_ROW (index, f->t->calls) {
        const call *c = &f->t->calls.items[index];
        if (c->kind == CALL_STREAM_WAIT_EVENT)
            waited_in_vain[c->stream] =
                faults->early_wait[index] && !m->sites.library_frame[c->stack];
        else if (waited_in_vain[c->stream] && faults->is_new[index])
            faults->level[index] = RACE_NONE;
    }
    size_t kept = 0;
    EACH (r, faults->races)
        if (faults->level[r->cause])
            faults->races.items[kept++] = *r;
    faults->races.count = kept;
    free(waited_in_vain);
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
    return m->host.working_streams > 1 || m->t->events.count > 1 || pooled;
}

void find_ordering_faults(ordering_faults *faults, const model *m)
{
    const trace *t = m->t;
    *faults = (ordering_faults){0};
    /* A dropped call could be the very wait that is missing, and an import lacks the events. */
    if (t->dropped_calls || t->unsupported_rules || !can_go_wrong(m))
        return;
    faults->level = NEW_ARRAY(uint8_t, t->calls.count);
    faults->is_new = NEW_ARRAY(bool, t->calls.count);
    faults->early_wait = NEW_ARRAY(uint32_t, t->calls.count);
    finder f = {.faults = faults,
                .t = t,
                .fences = {.m = m},
                .buffers = NEW_ARRAY(buffer_uses, t->allocations.count),
                .lifetime_of = NEW_ARRAY(uint32_t, t->calls.count),
                .known_at = NEW_ARRAY(uint32_t, t->calls.count),
                .consumed = NEW_ARRAY(bool, t->calls.count),
                .early_waits = NEW_ARRAY(index_list, t->events.count),
                .site_binds = NEW_ARRAY(bool, m->sites.sites.count)};
    EACH_ROW (index, t->allocations)
        f.lifetime_of[t->allocations.items[index].created_by] =
            f.lifetime_of[t->allocations.items[index].freed_by] = index;
    clocks_begin(&f.known, m);
    race_judge_begin(&f.judge, m);
    EACH_ROW (index, t->calls) {
        clocks_enter(&f.known, index);
        fences_enter(&f.fences, index);
        if (took_effect(&t->calls.items[index]))
            track_call(&f, index);
        clocks_leave(&f.known);
    }
    decide(&f);
    drop_races_of_early_waits(&f);
    fold_races(faults, m);

    EACH (granule, f.granules)
        free(granule->items);
    for (size_t i = 0; i < t->allocations.count; i++)
        free(f.buffers[i].open.items);
    for (size_t i = 0; i < t->events.count; i++)
        free(f.early_waits[i].items);
    race_judge_end(&f.judge);
    clocks_end(&f.known);
    map_free(&f.seen);
    map_free(&f.granule_of);
    map_free(&f.split);
    void *arrays[] = {f.buffers,         f.lifetime_of, f.known_at,   f.consumed,
                      f.undecided.items, f.early_waits, f.site_binds, f.granules.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}

void ordering_faults_free(ordering_faults *faults)
{
    free(faults->races.items);
    free(faults->level);
    free(faults->is_new);
    free(faults->early_wait);
}
