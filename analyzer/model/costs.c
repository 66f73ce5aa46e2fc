/* docs/measurements.md says how the constants were measured. */
#include "model/costs.h"

/* What CUPTI adds to a call that issues work, outside of what the tracer can time. */
#define CUPTI_COST_PER_OPERATION 1500
#define ASYNC_CALL_COST MICROSECONDS(4)
/* However many streams run graphs side by side, the GPU starts a node no more often than this. */
#define GRAPH_NODE_INTERVAL 170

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
        cost = (call_cost){0, GRAPH_NODE_INTERVAL, 0};
    return cost;
}
