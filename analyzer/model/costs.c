/* docs/measurements.md says how the constants were measured. */
#include "model/costs.h"

/* What CUPTI adds to a call that issues work, outside of what the tracer can time. */
#define CUPTI_COST_PER_OPERATION 1500
#define ASYNC_CALL_COST MICROSECONDS(4)
#define GRAPH_NODE_CALL_COST 20
#define GRAPH_NODE_DELAY 300
#define COPY_LATENCY MICROSECONDS(2)

static nanos take(nanos *from, nanos amount)
{
    nanos taken = MAX(0, MIN(*from, amount));
    *from -= taken;
    return amount - taken;
}

call_cost cost_of_call(const model *m, const edit_set *plan, uint32_t index)
{
    const call *c = &m->t->calls.items[index];
    const call_model *timed = &m->calls[index];
    call_cost cost = {timed->gap, timed->lead, timed->tail};
    /* A polling loop lasts as long as what it waits for, however many laps that took. */
    if (timed->facts & FACT_POLLING) {
        cost.gap = 0;
        cost.lead = 0;
        cost.tail = timed->hold ? cost.tail : 0;
    }
    if (!plan)
        return cost;

    nanos tracing = c->tracer_ns + (c->op_count ? CUPTI_COST_PER_OPERATION : 0);
    tracing = take(&cost.lead, tracing);
    if (!timed->waited)
        tracing = take(&cost.tail, tracing);
    take(&cost.gap, MIN(tracing, CUPTI_COST_PER_OPERATION));

    edit_set edits = plan[index];
    if (edits & (EDIT_ASYNC | EDIT_PINNED | EDIT_NO_WAIT | EDIT_REMOVED)) {
        bool still_calls = issues_work(c) || edits & EDIT_NO_WAIT;
        cost.lead = still_calls ? MIN(ASYNC_CALL_COST, c->end - c->start) : 0;
        cost.tail = 0;
    }
    if (edits & EDIT_NO_PAUSE)
        cost.gap = MIN(cost.gap, HOST_WORK);
    if (edits & EDIT_NO_TRIM)
        cost.tail = MIN(cost.tail, ASYNC_CALL_COST);
    if (edits & EDIT_GRAPHED)
        cost = (call_cost){0, GRAPH_NODE_CALL_COST, 0};
    return cost;
}

op_cost cost_of_op(const model *m, const edit_set *plan, uint32_t op)
{
    const operation *o = &m->t->ops.items[op];
    const op_model *timed = &m->ops[op];
    op_cost cost = {timed->body,       timed->tail, timed->end - o->end, timed->issue_delay,
                    timed->edge_delay, timed->lag,  timed->pool};
    /* The turn-around between two users of a pool keeps it busy too. */
    if (timed->release == EDGE_ENGINE || timed->release == EDGE_CAPACITY)
        cost.body += timed->release == EDGE_ENGINE ? timed->lag : MIN(timed->lag, CLOCK_TOLERANCE);
    edit_set edits = plan ? plan[o->call] : 0;
    if (edits & EDIT_PINNED && o->host_memory == MEMORY_PAGEABLE &&
        (o->kind == OP_UPLOAD || o->kind == OP_DOWNLOAD)) {
        link_speed speed =
            m->pinned_speed[device_of_stream(m->t, o->stream)][o->kind == OP_DOWNLOAD];
        cost.body = MIN(cost.body, COPY_LATENCY + (nanos)((double)o->bytes / speed.bytes_per_ns));
    }
    if (edits & (EDIT_ASYNC | EDIT_PINNED | EDIT_PRELOADED | EDIT_REMOVED)) {
        cost.issue_delay = m->usual_issue_delay;
        cost.release_delay = MIN(cost.release_delay, CLOCK_TOLERANCE);
    }
    if (edits & EDIT_OFF_STREAM)
        cost.pool = 0;
    if (edits & EDIT_GRAPHED) {
        cost.issue_delay = 0;
        cost.edge_delay = cost.release_delay = GRAPH_NODE_DELAY;
    }
    return cost;
}
