/* Explains the recorded times: gives each operation the edge that released it, and splits each call
 * into its wait and its own time. What is left over is kept as it was, and is never put down to a
 * cause. */
#include "model/model.h"

/* Between two kernels of one stream on an H100, for where the trace has no example of its own. */
#define TYPICAL_EDGE_DELAY 1500
/* A blocking copy submits its work about as fast as an asynchronous one returns. */
#define USUAL_LEAD MICROSECONDS(3)
/* A blocking copy first stages its data, so it starts later after its release than other work. */
#define BLOCKING_COPY_LATENCY (4 * NORMAL_LATENCY)
/* The median of this many samples is within a percent or two of the true one. */
enum { MEDIAN_SAMPLES = 4096 };

typedef struct {
    nanos time;
    uint32_t op, through;
    uint8_t kind, direct;
} release;

typedef struct {
    const model *m;
    const op_room *rooms;
    call_timing *calls;
    op_timing *ops;
    uint32_t *latest_op;
    release *of_node; /* for a marker: when it was done, and why then */
    nanos *submitted; /* by call */
} timer;

static release through_edge(const timer *r, const edge *e)
{
    const node *source = &r->m->graph.nodes.items[e->source];
    release result = r->of_node[e->source];
    if (source->op)
        result = (release){follows_start(e->kind) ? r->m->t->ops.items[source->op].start
                                                  : end_of_op(r->m, source->op),
                           source->op, source->call, EDGE_STREAM, 0};
    /* A marker in the stream only passes on what it waited for. */
    if (e->kind != EDGE_STREAM) {
        result.kind = e->kind;
        result.through = source->call;
    }
    result.direct = e->kind;
    return result;
}

/* The last of a node's edges to let go. *own gets the time that its stream's work alone allows. */
static release latest_edge(const timer *r, uint32_t index, nanos *own)
{
    release latest = {.time = NO_TIME};
    *own = NO_TIME;
    EACH_EDGE (e, &r->m->graph, index) {
        release candidate = through_edge(r, e);
        if (candidate.time > latest.time)
            latest = candidate;
        if (candidate.kind == EDGE_STREAM || candidate.kind == EDGE_GRAPH ||
            candidate.kind == EDGE_EARLY)
            *own = MAX(*own, candidate.time);
    }
    return latest;
}

static nanos node_done(const timer *r, uint32_t index, bool at_start)
{
    uint32_t op = r->m->graph.nodes.items[index].op;
    if (!op)
        return index ? r->of_node[index].time : NO_TIME;
    return at_start ? r->m->t->ops.items[op].start : end_of_op(r->m, op);
}

static void time_marker(timer *r, uint32_t index)
{
    uint32_t owner = r->m->graph.nodes.items[index].call;
    nanos own;
    release latest = latest_edge(r, index, &own);
    nanos entered = r->m->t->calls.items[owner].start;
    r->of_node[index] =
        latest.time >= entered ? latest : (release){entered, 0, owner, EDGE_ISSUE, 0};
    r->latest_op[index] = r->of_node[index].op;
}

/* When the call could begin its own job. */
static nanos unblocked_at(const timer *r, uint32_t index)
{
    const model *m = r->m;
    const call *c = &m->t->calls.items[index];
    uint32_t holder = link_source(&m->threads.locks, index);
    nanos time = holder ? MAX(c->start, m->t->calls.items[holder].end) : c->start;
    if (waits_before_its_job(hold_of(m, index))) {
        nanos drained = node_done(r, m->graph.wait_node[index], false);
        time = MAX(time, drained);
    }
    return MIN(time, c->end);
}

static nanos submission_time(const timer *r, const operation *first, nanos others_ready)
{
    const call *c = &r->m->t->calls.items[first->call];
    hold_kind hold = hold_of(r->m, first->call);
    nanos begun = unblocked_at(r, first->call);
    nanos latest = MAX(begun, MIN(c->end, first->start));
    if (waits_for_own_work(hold) && others_ready > begun &&
        others_ready > first->start - BLOCKING_COPY_LATENCY)
        return MIN(latest, begun + c->tracer_ns + USUAL_LEAD);
    return latest;
}

static int32_t short_delay(nanos delay)
{
    return (int32_t)MAX(INT32_MIN, MIN(delay, INT32_MAX));
}

static void time_operation(timer *r, uint32_t index)
{
    const model *m = r->m;
    uint32_t op = m->graph.nodes.items[index].op;
    const operation *o = &m->t->ops.items[op];
    op_timing *timed = &r->ops[op];
    nanos own;
    release latest = latest_edge(r, index, &own);
    if (op == m->t->calls.items[o->call].first_op)
        r->submitted[o->call] = submission_time(r, o, MAX(latest.time, r->rooms[op].since));
    nanos submitted = r->submitted[o->call];

    timed->edge_delay = short_delay(latest.time == NO_TIME ? INT64_MAX : o->start - latest.time);
    timed->issue_delay = short_delay(o->start - submitted);
    /* A programmatic launch starts when its predecessor says so, which leaves no record. */
    if (latest.kind != EDGE_EARLY && r->rooms[op].since > MAX(latest.time, submitted)) {
        edge_kind kind = o->kind == OP_KERNEL ? EDGE_CAPACITY : EDGE_ENGINE;
        latest = (release){r->rooms[op].since, r->rooms[op].freed_by, o->call, kind, kind};
    } else if (latest.time <= submitted &&
               !(latest.kind == EDGE_EARLY && o->start - submitted > NORMAL_LATENCY)) {
        latest = (release){submitted, 0, o->call, EDGE_ISSUE, EDGE_ISSUE};
    }
    timed->release = latest.kind;
    timed->direct_edge = latest.direct;
    timed->cause = latest.op;
    timed->through = latest.through;
    timed->lag = o->start - latest.time;
    timed->delay = latest.time - MAX(own, submitted);
    timed->exhausted = r->rooms[op].lacking;
    r->latest_op[index] = op;
}

static nanos host_gap(const model *m, uint32_t index)
{
    const call *calls = m->t->calls.items;
    uint32_t previous = previous_call(m, index);
    nanos free_at = previous ? calls[previous].end : NO_TIME;
    EACH_LINK (link, &m->threads.hand_offs, index)
        free_at = MAX(free_at, calls[link->source].end);
    return calls[index].start - (free_at == NO_TIME ? 0 : free_at);
}

static void time_call(const timer *r, uint32_t index)
{
    const model *m = r->m;
    const call *c = &m->t->calls.items[index];
    call_timing *timed = &r->calls[index];
    hold_kind hold = hold_of(m, index);
    bool waits_last = hold && !waits_before_its_job(hold);
    nanos begun = unblocked_at(r, index);
    nanos submitted = c->op_count ? r->submitted[index] : waits_last ? begun : c->end;
    nanos resumed = submitted;
    if (waits_last) {
        nanos done = node_done(r, m->graph.wait_node[index], hold == HOLD_OWN_START);
        resumed = MAX(submitted, done);
    }
    timed->gap = host_gap(m, index);
    timed->lead = submitted - begun;
    timed->tail = c->end - resumed;
    timed->waited = begun - c->start + MIN(resumed, c->end) - submitted;
}

/* A pool hands its free memory back at the next wait, which then returns late. The proof is that
 * allocating from it is slow too, since that has to map the memory again. */
static bool *find_pool_trims(const timer *r)
{
    const model *m = r->m;
    bool *trims = NEW_ARRAY(bool, m->t->calls.count);
    bool maps_anew = false;
    bool freed = false;
    EACH_ROW (index, m->t->calls) {
        const call *c = &m->t->calls.items[index];
        const call_timing *timed = &r->calls[index];
        maps_anew |= c->kind == CALL_ALLOC_ASYNC && timed->lead - c->tracer_ns > NORMAL_LATENCY;
        freed |= c->kind == CALL_FREE_ASYNC;
        if (hold_of(m, index) != HOLD_SYNC || !freed)
            continue;
        trims[index] = maps_anew && timed->tail > NORMAL_LATENCY;
        maps_anew = freed = false;
    }
    return trims;
}

static nanos usual_lag(const timer *r, edge_kind kind, nanos otherwise)
{
    const model *m = r->m;
    nanos lags[MEDIAN_SAMPLES];
    size_t count = 0;
    size_t stride = m->t->ops.count / MEDIAN_SAMPLES + 1;
    for (size_t op = 1; op < m->t->ops.count && count < MEDIAN_SAMPLES; op += stride)
        if (m->t->ops.items[op].call && r->ops[op].release == kind &&
            r->ops[op].lag < CLOCK_TOLERANCE && m->t->ops.items[op].kind == OP_KERNEL)
            lags[count++] = r->ops[op].lag;
    qsort(lags, count, sizeof *lags, by_nanos);
    return count ? lags[count / 2] : otherwise;
}

run_timing timing_measure(const model *m, const op_room *rooms)
{
    const trace *t = m->t;
    const graph *g = &m->graph;
    timer r = {.m = m,
               .rooms = rooms,
               .calls = NEW_LARGE_ARRAY(call_timing, t->calls.count),
               .ops = NEW_LARGE_ARRAY(op_timing, t->ops.count),
               .latest_op = NEW_LARGE_ARRAY(uint32_t, g->nodes.count),
               .of_node = NEW_LARGE_ARRAY(release, g->nodes.count),
               .submitted = NEW_LARGE_ARRAY(nanos, t->calls.count)};
    /* Work that has no call is not in the graph, so only its pool can explain its start. */
    EACH_OP (op, &t->calls.items[0])
        r.ops[op].cause = rooms[op].freed_by;
    for (uint32_t index = 1; index < node_count(g); index++)
        (g->nodes.items[index].op ? time_operation : time_marker)(&r, index);
    EACH_ROW (index, t->calls)
        time_call(&r, index);
    /* An edge that did not release an operation shows only a bound on its latency. */
    nanos usual_edge_delay = usual_lag(&r, EDGE_STREAM, TYPICAL_EDGE_DELAY);
    nanos usual_issue_delay = usual_lag(&r, EDGE_ISSUE, TYPICAL_ISSUE_DELAY);
    EACH_ROW (op, t->ops) {
        op_timing *timed = &r.ops[op];
        timed->edge_delay = short_delay(MIN(timed->edge_delay, usual_edge_delay));
        timed->issue_delay = short_delay(MIN(timed->issue_delay, usual_issue_delay));
    }
    free(r.of_node);
    free(r.submitted);
    return (run_timing){r.calls, r.ops, r.latest_op, find_pool_trims(&r), usual_issue_delay};
}

uint32_t awaited_op(const model *m, uint32_t index)
{
    const call *c = &m->t->calls.items[index];
    uint32_t op = m->timing.latest_op[m->graph.wait_node[index]];
    if (op && m->t->ops.items[op].call == index)
        op = m->timing.ops[c->first_op].cause;
    return op && end_of_op(m, op) > c->start ? op : 0;
}
