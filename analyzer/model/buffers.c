/* Finds the pairs of calls that may conflict on a buffer and that the program orders. An edit takes
 * order away, and these pairs are what it must leave. They also tell where a call's buffer comes
 * from, and which work in a stream is independent. */
#include "model/builder.h"
#include "model/footprint.h"

/* Past this many users of one allocation, the oldest counts as a conflict for all that follow. */
enum { MOST_USERS = 96 };

typedef struct {
    uint64_t low, high;
    uint32_t call;
} user;

typedef VECTOR(user) user_list;

typedef struct {
    user_list writers, readers;
    uint32_t evicted;
} buffer;

typedef struct {
    uint32_t lane_tails[LANE_COUNT];
    uint32_t last_event_wait;
    uint8_t next_lane;
} stream_history;

typedef struct {
    model *m;
    footprints extents;
    buffer *buffers;
    stream_history *streams;
    uint32_t *last_legacy; /* by context */
    uint32_t *paired_with; /* by call: the last one that it was found to conflict with */
} tracker;

static bool is_ordered(const tracker *k, uint32_t earlier, uint32_t later)
{
    const trace *t = k->m->t;
    const call *a = &t->calls.items[earlier];
    const call *b = &t->calls.items[later];
    uint32_t settled = k->m->calls[earlier].settled_by;
    if (a->stream == b->stream || a->kind == CALL_COPY || (settled && settled <= later))
        return true;
    if (a->context == b->context && k->last_legacy[b->context] >= earlier &&
        t->streams.items[a->stream].kind != STREAM_NON_BLOCKING &&
        t->streams.items[b->stream].kind != STREAM_NON_BLOCKING)
        return true;
    /* Which event it was does not matter: keeping too much order only understates a gain. */
    return k->streams[b->stream].last_event_wait > earlier && a->op_count && b->op_count &&
           t->ops.items[a->first_op].end <= t->ops.items[b->first_op].start;
}

static void add_conflict(tracker *k, uint32_t earlier, uint32_t later)
{
    if (earlier != later && k->paired_with[earlier] != later)
        PUSH(k->m->conflicts, (conflict){earlier, later});
    k->paired_with[earlier] = later;
}

/* A write takes over the bytes of the users that it follows: later ones need only follow it. */
static void meet_users(tracker *k, user_list *users, extent touched, uint32_t index)
{
    size_t kept = 0;
    for (size_t i = 0; i < users->count; i++) {
        user other = users->items[i];
        if (other.low < touched.high && touched.low < other.high &&
            is_ordered(k, other.call, index)) {
            add_conflict(k, other.call, index);
            if (touched.may_write && touched.high >= other.high)
                other.high = touched.low;
            else if (touched.may_write && touched.low <= other.low)
                other.low = touched.high;
        }
        if (other.low < other.high)
            users->items[kept++] = other;
    }
    users->count = kept;
}

static void touch(tracker *k, extent touched, uint32_t index)
{
    buffer *b = &k->buffers[touched.allocation];
    if (b->evicted && is_ordered(k, b->evicted, index))
        add_conflict(k, b->evicted, index);
    meet_users(k, &b->writers, touched, index);
    if (touched.may_write)
        meet_users(k, &b->readers, touched, index);
    user_list *users = touched.may_write ? &b->writers : &b->readers;
    if (users->count == MOST_USERS) {
        b->evicted = MAX(b->evicted, users->items[0].call);
        for (size_t i = 1; i < users->count; i++)
            users->items[i - 1] = users->items[i];
        users->count--;
    }
    PUSH(*users, (user){touched.low, touched.high, index});
}

/* `named` holds the addresses: the call itself, or a captured one that it runs. */
static bool touch_all(tracker *k, const call *named, uint32_t index)
{
    bool any = false;
    EACH_ACCESS (access, k->m->t, named) {
        any |= access->allocation != 0;
        if (access->allocation)
            touch(k, extent_of(&k->extents, named, access), index);
    }
    return any;
}

/* Work continues the chain that it depends on last, if that has not gone on without it. */
static void assign_lane(tracker *k, uint32_t index, size_t first_conflict)
{
    model *m = k->m;
    stream_history *s = &k->streams[m->t->calls.items[index].stream];
    uint32_t followed = 0;
    for (size_t i = first_conflict; i < m->conflicts.count; i++) {
        uint32_t earlier = m->conflicts.items[i].earlier;
        if (m->lane[earlier] && s->lane_tails[m->lane[earlier] - 1] == earlier)
            followed = MAX(followed, earlier);
    }
    m->lane[index] = followed ? m->lane[followed] : (uint8_t)(s->next_lane++ % LANE_COUNT + 1);
    s->lane_tails[m->lane[index] - 1] = index;
}

static bool has_own_stream(const trace *t, uint32_t index)
{
    const call *c = &t->calls.items[index];
    return c->kind != CALL_COPY && t->streams.items[c->stream].kind != STREAM_LEGACY;
}

/* An upload or memset belongs with its consumer, and anything else with its producer. */
static void find_homes(model *m)
{
    const trace *t = m->t;
    uint32_t *consumer = NEW_ARRAY(uint32_t, t->calls.count);
    EACH (pair, m->conflicts) {
        uint32_t from = has_own_stream(t, pair->earlier) ? t->calls.items[pair->earlier].stream
                                                         : m->home[pair->earlier];
        m->home[pair->later] = from ? from : m->home[pair->later];
    }
    for (size_t i = m->conflicts.count; i-- > 0;) {
        const conflict *pair = &m->conflicts.items[i];
        uint32_t to = has_own_stream(t, pair->later) ? t->calls.items[pair->later].stream
                                                     : consumer[pair->later];
        consumer[pair->earlier] = to ? to : consumer[pair->earlier];
    }
    EACH_ROW (index, t->calls) {
        const call *c = &t->calls.items[index];
        if (!consumer[index])
            continue;
        operation_kind work = work_of_call(t, c);
        if (!m->home[index] || work == OP_UPLOAD || work == OP_MEMSET)
            m->home[index] = consumer[index];
    }
    free(consumer);
}

static void track_call(tracker *k, uint32_t index)
{
    const trace *t = k->m->t;
    const call *c = &t->calls.items[index];
    if (!k->m->graph.work_node[index])
        return;
    if (t->streams.items[c->stream].kind == STREAM_LEGACY)
        k->last_legacy[c->context] = index;
    if (c->kind == CALL_STREAM_WAIT_EVENT)
        k->streams[c->stream].last_event_wait = index;
    size_t first_conflict = k->m->conflicts.count;
    if (c->kind == CALL_GRAPH_LAUNCH) {
        EACH_OP (op, c)
            touch_all(k, &t->calls.items[captured_call(t, op)], index);
    } else if (issues_work(c) && touch_all(k, c, index)) {
        assign_lane(k, index, first_conflict);
    }
}

void find_conflicts(model *m)
{
    const trace *t = m->t;
    tracker k = {.m = m,
                 .buffers = NEW_ARRAY(buffer, t->allocations.count),
                 .streams = NEW_ARRAY(stream_history, t->streams.count),
                 .last_legacy = NEW_ARRAY(uint32_t, t->contexts.count),
                 .paired_with = NEW_ARRAY(uint32_t, t->calls.count)};
    m->home = NEW_ARRAY(uint32_t, t->calls.count);
    m->lane = NEW_ARRAY(uint8_t, t->calls.count);
    footprints_build(&k.extents, t);
    EACH_ROW (index, t->calls)
        track_call(&k, index);
    find_homes(m);
    for (size_t i = 0; i < t->allocations.count; i++) {
        free(k.buffers[i].writers.items);
        free(k.buffers[i].readers.items);
    }
    footprints_free(&k.extents);
    free(k.buffers);
    free(k.streams);
    free(k.last_legacy);
    free(k.paired_with);
}
