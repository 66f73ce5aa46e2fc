#include "rules/hangs.h"

#include "common/map.h"
#include "model/ordering.h"

/* Measured on an H100: no launch that loaded its kernel was quicker. */
#define QUICKEST_LOAD MICROSECONDS(15)

/* A download into pages that nothing has touched yet. */
enum { SLOWEST_BYTES_PER_NS = 1 };

typedef struct {
    const model *m;
    const trace *t;
    uint32_t waiter;
    bool awaits_all;         /* of its context */
    bool *awaited;           /* by call, otherwise */
    uint32_t *last_recorded; /* by stream: the last call that has a record */
    uint32_t last_on_gpu;    /* the same for the context, without host functions */
} inquiry;

/* A new array, by call: whether the node follows that call's work. */
static bool *calls_leading_to(const model *m, uint32_t target)
{
    const graph *g = &m->graph;
    bool *calls = NEW_ARRAY(bool, m->t->calls.count);
    bool *reached = NEW_ARRAY(bool, g->nodes.count);
    reached[target] = true;
    for (uint32_t index = target; index; index--) {
        if (!reached[index])
            continue;
        calls[g->nodes.items[index].call] = true;
        EACH_EDGE (e, g, index)
            reached[e->source] |= is_guaranteed(e->kind);
    }
    free(reached);
    return calls;
}

static bool shares_context(const inquiry *q, const call *c)
{
    uint32_t context = q->t->calls.items[q->waiter].context;
    return !context || c->context == context;
}

static bool is_awaited(const inquiry *q, uint32_t index)
{
    return q->awaits_all ? shares_context(q, &q->t->calls.items[index]) : q->awaited[index];
}

static bool is_open(const inquiry *q, uint32_t index)
{
    const call *c = &q->t->calls.items[index];
    return took_effect(c) && c->returned && index > q->last_recorded[c->stream] &&
           !known_done_at(q->m, index);
}

static bool is_unfinished(const inquiry *q, uint32_t index)
{
    return issues_work(&q->t->calls.items[index]) && is_open(q, index);
}

/* Calls that are likely to take about as long. */
static uint64_t likeness(const model *m, uint32_t index)
{
    const call *c = &m->t->calls.items[index];
    return c->function ? c->function : (uint64_t)1 << 32 | m->sites.of_call[index];
}

typedef struct {
    nanos total, longest;
    nanos shortest_wait; /* of those that saw a run end whose record is still kept back; or 0 */
    uint32_t runs, pending;
} history;

static void note_wait(history *like, const call *wait)
{
    nanos time = wait->end - wait->start;
    like->longest = MAX(like->longest, time);
    if (time && (!like->shortest_wait || time < like->shortest_wait))
        like->shortest_wait = time;
}

/* Each pending call counts with the mean of its like, and the longest of those runs is added once.
 */
static void weigh_progress(const inquiry *q, hang *h)
{
    const trace *t = q->t;
    history *histories = NEW_ARRAY(history, h->pending.count + 1);
    map position = {0};
    EACH (index, h->pending) {
        uint64_t key = likeness(q->m, *index);
        if (!map_get(&position, key))
            map_put(&position, key, position.count + 1);
        histories[map_get(&position, key)].pending++;
    }
    nanos latest = t->calls.items[q->waiter].start;
    EACH_ROW (index, t->calls) {
        const call *c = &t->calls.items[index];
        if (!issues_work(c))
            continue;
        history *like = &histories[map_get(&position, likeness(q->m, index))];
        if (!c->op_count) {
            note_wait(like, &t->calls.items[known_done_at(q->m, index)]);
            continue;
        }
        time_span span = {t->ops.items[c->first_op].start, end_of_work(t, index)};
        if (index < q->waiter && is_awaited(q, index))
            latest = MAX(latest, span.end);
        like->total += MIN(span.end - span.start, INT64_MAX / 2 - like->total);
        like->longest = MAX(like->longest, span.end - span.start);
        like->runs++;
    }
    /* A blocking copy has its own bytes to move too. */
    double expected = (double)bytes_of_call(t, &t->calls.items[q->waiter]) / SLOWEST_BYTES_PER_NS;
    nanos longest = 0;
    for (const history *like = histories + 1; like <= histories + position.count; like++) {
        h->may_progress_unseen |= !like->runs && !like->shortest_wait && like->pending > 1;
        expected +=
            (double)(like->runs ? like->total / like->runs : like->shortest_wait) * like->pending;
        longest = MAX(longest, like->longest);
    }
    h->expected = (nanos)MIN(expected + (double)longest, (double)(INT64_MAX / 2));
    h->quiet = MAX(0, t->end_ns - latest);
    map_free(&position);
    free(histories);
}

/* The driver runs host functions one after another, so one also holds up those of other streams. */
static bool blame_host_function(const inquiry *q, hang *h)
{
    uint32_t running = (uint32_t)q->t->host_function_call;
    if (!running || q->t->end_ns - q->t->host_function_since < STUCK_AFTER)
        return false;
    bool holds_it_up = is_awaited(q, running);
    EACH (index, h->pending)
        holds_it_up |= q->t->calls.items[*index].kind == CALL_HOST_FUNCTION;
    h->culprit = holds_it_up ? running : 0;
    return holds_it_up;
}

/* The first unfinished kernel before the call that only a lack of room or a load could make it
 * wait for. */
static uint32_t kernel_beside(const inquiry *q, uint32_t index)
{
    bool *follows = calls_leading_to(q->m, q->m->graph.work_node[index]);
    uint32_t found = 0;
    for (uint32_t other = 1; other < index && !found; other++) {
        const call *c = &q->t->calls.items[other];
        if (!follows[other] && launches_kernels(c) && is_unfinished(q, other) &&
            shares_context(q, c))
            found = other;
    }
    free(follows);
    return found;
}

static bool blame_beside(const inquiry *q, hang *h, uint32_t culprit)
{
    h->blocker = culprit ? kernel_beside(q, culprit) : 0;
    h->culprit = h->blocker ? culprit : 0;
    return h->blocker;
}

static bool is_cooperative(const trace *t, const call *c)
{
    return c->kind == CALL_LAUNCH && (c->flags & CALL_COOPERATIVE || name_has(t, c, "Cooperative"));
}

static bool blame_cooperative_launch(const inquiry *q, hang *h)
{
    EACH (index, h->pending)
        if (is_cooperative(q->t, &q->t->calls.items[*index]))
            return blame_beside(q, h, *index);
    return is_cooperative(q->t, &q->t->calls.items[q->waiter]) && blame_beside(q, h, q->waiter);
}

/* Its record is kept back with the others, so a load shows only as a slow first launch. All later
 * work waits for it, so any that ran rules it out. */
static bool blame_lazy_load(const inquiry *q, hang *h)
{
    const trace *t = q->t;
    if (t->calls.items[q->waiter].kind == CALL_MODULE_LOAD)
        return blame_beside(q, h, q->waiter);
    if (t->loads_eagerly)
        return false;
    bool *launched = NEW_ARRAY(bool, t->functions.count);
    uint32_t last_load = 0;
    for (uint32_t index = 1; index <= q->waiter; index++) {
        const call *c = &t->calls.items[index];
        if (c->kind != CALL_LAUNCH || !took_effect(c))
            continue;
        bool was_slow = index == q->waiter || (c->function && is_unfinished(q, index) &&
                                               time_in_call(c) >= QUICKEST_LOAD);
        if (was_slow && !launched[c->function] && index > q->last_on_gpu && is_awaited(q, index))
            last_load = index;
        launched[c->function] = c->function;
    }
    free(launched);
    return blame_beside(q, h, last_load);
}

static bool blame_value(const inquiry *q, hang *h)
{
    uint32_t first_work = h->pending.count ? h->pending.items[0] : q->waiter;
    for (uint32_t index = 1; index < first_work && !h->culprit; index++)
        if (order_of_call(&q->t->calls.items[index]).stream_awaits == AWAITS_VALUE &&
            is_awaited(q, index) && is_open(q, index))
            h->culprit = index;
    return h->culprit;
}

static inquiry begin_inquiry(const model *m, uint32_t waiter)
{
    const trace *t = m->t;
    const call *own = &t->calls.items[waiter];
    awaited_thing awaited = order_of_call(own).host_awaits;
    uint32_t target =
        own->kind == CALL_COPY ? m->graph.work_node[waiter] : m->graph.wait_node[waiter];
    inquiry q = {.m = m,
                 .t = t,
                 .waiter = waiter,
                 .awaits_all =
                     awaited != AWAITS_STREAM && awaited != AWAITS_EVENT && own->kind != CALL_COPY,
                 .awaited = calls_leading_to(m, target),
                 .last_recorded = NEW_ARRAY(uint32_t, t->streams.count)};
    EACH_ROW (index, t->calls) {
        const call *c = &t->calls.items[index];
        if (c->op_count)
            q.last_recorded[c->stream] = index;
        if (c->op_count && c->kind != CALL_HOST_FUNCTION && shares_context(&q, c))
            q.last_on_gpu = index;
    }
    return q;
}

hang hang_explain(const model *m, uint32_t waiter)
{
    inquiry q = begin_inquiry(m, waiter);
    hang h = {0};
    for (uint32_t index = 1; index < waiter; index++)
        if (is_awaited(&q, index) && is_unfinished(&q, index))
            PUSH(h.pending, index);
    h.cause = blame_host_function(&q, &h)        ? HANG_HOST_FUNCTION
              : blame_cooperative_launch(&q, &h) ? HANG_NO_ROOM
              : blame_lazy_load(&q, &h)          ? HANG_LAZY_LOAD
              : blame_value(&q, &h)              ? HANG_VALUE
                                                 : HANG_UNEXPLAINED;
    if (h.blocker && !is_awaited(&q, h.blocker))
        PUSH(h.pending, h.blocker);
    weigh_progress(&q, &h);
    free(q.awaited);
    free(q.last_recorded);
    return h;
}

void hang_free(hang *h)
{
    free(h->pending.items);
}
