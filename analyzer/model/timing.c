/* Explains the recorded times: gives each operation the edge that released it, and splits each call
 * into its wait and its own time. What is left over is kept as it was, and is never put down to a
 * cause. */
#include "model/model.h"

/* Used where the trace has no example of its own. */
#define DEFAULT_EDGE_DELAY 1500
#define DEFAULT_ISSUE_DELAY MICROSECONDS(5)
/* The time that a blocking call takes to submit its work, where the trace cannot show it. */
#define USUAL_LEAD MICROSECONDS(3)
enum { MEDIAN_SAMPLES = 4096 };

typedef struct {
    nanos time;
    uint32_t op, through;
    uint8_t kind, direct;
} release;

typedef struct {
    model *m;
    release *of_node; /* for a marker: when it was done, and why then */
    nanos *submitted; /* by call */
} timer;

/* Device-launched children leave no record. They were done when the parent's first dependant
 * started or its first wait returned; if that one had been waiting, they lasted until then. */
static void bound_children(model *m)
{
    const trace *t = m->t;
    const graph *g = &m->graph;
    bool any = false;
    EACH (function, t->functions)
        any |= function->device_runtime == DEVICE_RUNTIME_LAUNCHES;
    if (!any)
        return;
    m->children = NEW_ARRAY(nanos, t->ops.count);
    struct {
        nanos time;
        bool waited;
    } *bounds = allocate_zeroed(g->nodes.count, sizeof *bounds);
    for (size_t index = 0; index < g->nodes.count; index++)
        bounds[index].time = INT64_MAX;
    EACH_ROW (index, t->calls) {
        const call *c = &t->calls.items[index];
        uint32_t target = g->wait_node[index];
        if (target && c->returned && m->calls[index].hold != HOLD_QUEUE &&
            c->end < bounds[target].time) {
            bounds[target].time = c->end;
            bounds[target].waited = c->end - c->start > NORMAL_LATENCY;
        }
    }
    for (uint32_t index = node_count(g) - 1; index; index--) {
        uint32_t op = g->nodes.items[index].op;
        const operation *o = &t->ops.items[op];
        if (op && bounds[index].time != INT64_MAX &&
            t->functions.items[function_of_op(t, op)].device_runtime == DEVICE_RUNTIME_LAUNCHES) {
            m->children[op] = MAX(0, bounds[index].time - o->end - DEFAULT_ISSUE_DELAY);
            m->ops[op].outlasted = bounds[index].waited;
            if (is_judged(t, op))
                m->last_end = MAX(m->last_end, end_of_op(m, op));
        }
        if (op) {
            const call *c = &t->calls.items[o->call];
            bounds[index].time = o->start;
            bounds[index].waited =
                o->start - MIN(c->end, c->start + NORMAL_LATENCY) > NORMAL_LATENCY;
        }
        EACH_EDGE (e, g, index)
            if (is_guaranteed(e->kind) && bounds[index].time < bounds[e->source].time)
                bounds[e->source] = bounds[index];
    }
    free(bounds);
}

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
    r->m->latest_op[index] = r->of_node[index].op;
}

/* When the call could begin its own job. */
static nanos unblocked_at(const timer *r, uint32_t index)
{
    const model *m = r->m;
    const call *c = &m->t->calls.items[index];
    uint32_t holder = link_source(m, index, LINK_LOCK);
    nanos time = holder ? MAX(c->start, m->t->calls.items[holder].end) : c->start;
    if (m->calls[index].hold == HOLD_DRAIN || m->calls[index].hold == HOLD_QUEUE) {
        nanos drained = node_done(r, m->graph.wait_node[index], false);
        time = MAX(time, drained);
    }
    return MIN(time, c->end);
}

static nanos submission_time(const timer *r, const operation *first, nanos others_ready)
{
    const call *c = &r->m->t->calls.items[first->call];
    hold_kind hold = r->m->calls[first->call].hold;
    nanos begun = unblocked_at(r, first->call);
    nanos latest = MAX(begun, MIN(c->end, first->start));
    bool waits_inside = hold == HOLD_OWN_END || hold == HOLD_OWN_START;
    if (waits_inside && others_ready > begun && others_ready > first->start - 4 * NORMAL_LATENCY)
        return MIN(latest, begun + c->tracer_ns + USUAL_LEAD);
    return latest;
}

static int32_t short_delay(nanos delay)
{
    return (int32_t)MAX(INT32_MIN, MIN(delay, INT32_MAX));
}

static void time_operation(timer *r, uint32_t index)
{
    model *m = r->m;
    uint32_t op = m->graph.nodes.items[index].op;
    const operation *o = &m->t->ops.items[op];
    op_model *timed = &m->ops[op];
    nanos own;
    release latest = latest_edge(r, index, &own);
    if (op == m->t->calls.items[o->call].first_op)
        r->submitted[o->call] = submission_time(r, o, MAX(latest.time, m->room_at[op]));
    nanos submitted = r->submitted[o->call];

    timed->edge_delay = short_delay(latest.time == NO_TIME ? INT64_MAX : o->start - latest.time);
    timed->issue_delay = short_delay(o->start - submitted);
    /* A programmatic launch starts when its predecessor says so, which leaves no record. */
    if (latest.kind != EDGE_EARLY && m->room_at[op] > MAX(latest.time, submitted)) {
        edge_kind kind = o->kind == OP_KERNEL ? EDGE_CAPACITY : EDGE_ENGINE;
        latest = (release){m->room_at[op], timed->cause, o->call, kind, kind};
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
    m->latest_op[index] = op;
}

static nanos host_gap(const model *m, uint32_t index)
{
    const call *calls = m->t->calls.items;
    uint32_t previous = m->calls[index].previous;
    nanos free_at = previous ? calls[previous].end : NO_TIME;
    for (const host_link *link = links_of(m, index); link && link->call == index; link++)
        if (link->kind == LINK_HAND_OFF)
            free_at = MAX(free_at, calls[link->source].end);
    return calls[index].start - (free_at == NO_TIME ? 0 : free_at);
}

static void time_call(const timer *r, uint32_t index)
{
    const model *m = r->m;
    const call *c = &m->t->calls.items[index];
    call_model *timed = &m->calls[index];
    bool waits_last = timed->hold && timed->hold != HOLD_DRAIN && timed->hold != HOLD_QUEUE;
    nanos begun = unblocked_at(r, index);
    nanos submitted = c->op_count ? r->submitted[index] : waits_last ? begun : c->end;
    nanos resumed = submitted;
    if (waits_last) {
        nanos done = node_done(r, m->graph.wait_node[index], timed->hold == HOLD_OWN_START);
        resumed = MAX(submitted, done);
    }
    timed->gap = host_gap(m, index);
    timed->lead = submitted - begun;
    timed->tail = c->end - resumed;
    timed->waited = begun - c->start + MIN(resumed, c->end) - submitted;
}

/* A pool hands its free memory back at the next wait, which then returns late. The proof is that
 * allocating from it is slow too, since that has to map the memory again. */
static void find_pool_trims(model *m)
{
    bool maps_anew = false;
    bool freed = false;
    EACH_ROW (index, m->t->calls) {
        const call *c = &m->t->calls.items[index];
        call_model *timed = &m->calls[index];
        maps_anew |= c->kind == CALL_ALLOC_ASYNC && timed->lead - c->tracer_ns > NORMAL_LATENCY;
        freed |= c->kind == CALL_FREE_ASYNC;
        if (timed->hold != HOLD_SYNC || !freed)
            continue;
        timed->facts |= maps_anew && timed->tail > NORMAL_LATENCY ? FACT_TRIMS : 0;
        maps_anew = freed = false;
    }
}

static int by_time(const void *left, const void *right)
{
    return COMPARE(*(const nanos *)left, *(const nanos *)right);
}

static nanos usual_lag(const model *m, edge_kind kind, nanos otherwise)
{
    nanos lags[MEDIAN_SAMPLES];
    size_t count = 0;
    size_t stride = m->t->ops.count / MEDIAN_SAMPLES + 1;
    for (size_t op = 1; op < m->t->ops.count && count < MEDIAN_SAMPLES; op += stride)
        if (m->t->ops.items[op].call && m->ops[op].release == kind &&
            m->ops[op].lag < CLOCK_TOLERANCE && m->t->ops.items[op].kind == OP_KERNEL)
            lags[count++] = m->ops[op].lag;
    qsort(lags, count, sizeof *lags, by_time);
    return count ? lags[count / 2] : otherwise;
}

void measure_timing(model *m)
{
    const graph *g = &m->graph;
    timer r = {m, NEW_LARGE_ARRAY(release, g->nodes.count),
               NEW_LARGE_ARRAY(nanos, m->t->calls.count)};
    m->latest_op = NEW_LARGE_ARRAY(uint32_t, g->nodes.count);
    bound_children(m);
    for (uint32_t index = 1; index < node_count(g); index++)
        (g->nodes.items[index].op ? time_operation : time_marker)(&r, index);
    EACH_ROW (index, m->t->calls)
        time_call(&r, index);
    find_pool_trims(m);
    /* An edge that did not release an operation shows only a bound on its latency. */
    m->usual_edge_delay = usual_lag(m, EDGE_STREAM, DEFAULT_EDGE_DELAY);
    m->usual_issue_delay = usual_lag(m, EDGE_ISSUE, DEFAULT_ISSUE_DELAY);
    EACH_ROW (op, m->t->ops) {
        op_model *timed = &m->ops[op];
        timed->edge_delay = short_delay(MIN(timed->edge_delay, m->usual_edge_delay));
        timed->issue_delay = short_delay(MIN(timed->issue_delay, m->usual_issue_delay));
    }
    free(r.of_node);
    free(r.submitted);
    free(m->room_at);
    m->room_at = NULL;
}
