#include "result/course/arcs.h"

#include "model/costs.h"

static void add(arc_list *arcs, moment_kind kind, uint32_t index, nanos time)
{
    if (index)
        PUSH(*arcs, (arc){{kind, index}, time});
}

static void add_entry(arc_list *arcs, const replayed_run *run, uint32_t index, call_cost cost)
{
    const model *m = run->m;
    uint32_t before = previous_call(m, index);
    /* Host work that runs a lap ahead leaves only what the replay still had to wait for. */
    if (before && run->plan[index] & EDIT_PREFETCHED)
        cost.gap = MAX(0, MIN(cost.gap, run->r->call_end[index] - run->r->call_end[before] -
                                            cost.lead - cost.tail));
    add(arcs, CALL_RETURNED, before, cost.gap);
    if (!worked_through_pause(m, run->plan[index], index))
        EACH_LINK (link, &m->threads.hand_offs, index)
            add(arcs, CALL_RETURNED, link->source, cost.gap);
    EACH_LINK (link, &m->result_reads, index)
        if (!(run->plan[link->source] & EDIT_SKIPPED))
            add(arcs, NODE_ENDED, run->r->graph->work_node[link->source], cost.gap);
}

static void add_for_call(arc_list *arcs, const replayed_run *run, moment target)
{
    const model *m = run->m;
    uint32_t index = target.index, awaited = run->r->graph->wait_node[index];
    call_cost cost = cost_of_call(m, run->plan, index);
    hold_kind hold = hold_of(m, index);
    if (target.kind == CALL_ENTERED) {
        add_entry(arcs, run, index, cost);
    } else if (target.kind == CALL_SUBMITTED) {
        uint32_t holder = link_source(&m->threads.locks, index);
        add(arcs, CALL_ENTERED, index, cost.lead);
        add(arcs, CALL_RETURNED, run->plan[holder] & EDIT_PRELOADED ? 0 : holder, cost.lead);
        add(arcs, NODE_ENDED, waits_before_its_job(hold) ? awaited : 0, cost.lead);
    } else {
        add(arcs, CALL_SUBMITTED, index, cost.tail);
        add(arcs, hold == HOLD_OWN_START ? NODE_STARTED : NODE_ENDED, hold ? awaited : 0,
            cost.tail);
    }
}

static void add_start(arc_list *arcs, const replayed_run *run, uint32_t index)
{
    const graph *g = run->r->graph;
    const node *n = &g->nodes.items[index];
    const op_timing *timed = &run->m->timing.ops[n->op];
    op_cost cost = n->op ? cost_of_op(run->m, run->plan, n->op) : (op_cost){0};
    add(arcs, n->op ? CALL_SUBMITTED : CALL_ENTERED, n->call, cost.issue_delay);
    EACH_EDGE (e, g, index)
        add(arcs, follows_start(e->kind) ? NODE_STARTED : NODE_ENDED, e->source,
            e->kind == timed->direct_edge ? cost.release_delay : cost.edge_delay);
    /* The graph has no edge for a wait for an engine or for room on the SMs. */
    uint32_t holder = g->node_of_op[timed->cause];
    if (n->op && (timed->release == EDGE_ENGINE || timed->release == EDGE_CAPACITY) &&
        holder < index && run->r->end[holder] <= run->r->start[index])
        add(arcs, NODE_ENDED, holder, 0);
}

void arcs_into(arc_list *arcs, const replayed_run *run, moment target)
{
    arcs->count = 0;
    if (target.kind == NODE_STARTED) {
        add_start(arcs, run, target.index);
    } else if (target.kind == NODE_ENDED) {
        nanos start = run->r->start[target.index], end = run->r->end[target.index];
        add(arcs, NODE_STARTED, target.index, start == NO_TIME || end < start ? 0 : end - start);
    } else {
        add_for_call(arcs, run, target);
    }
}
