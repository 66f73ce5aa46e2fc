/* Walks back from the last operation, through whatever released each operation and call. */
#include "model/usage.h"

typedef struct {
    const model *m;
    critical_path path;
    nanos now;
    uint32_t op, call;      /* one of the two is where the walk stands */
    uint32_t own_op_passed; /* the call that the walk has just come to from its own operation */
} walk;

static void spend(walk *w, nanos *on, nanos back_to)
{
    back_to = MAX(back_to, w->m->first_start);
    *on += MAX(0, w->now - back_to);
    w->now = MIN(w->now, back_to);
}

static void leave_operation(walk *w)
{
    const operation *o = &w->m->t->ops.items[w->op];
    const op_model *timed = &w->m->ops[w->op];
    w->path.operations++;
    spend(w, &w->path.latency, end_of_op(w->m, w->op));
    spend(w,
          o->kind == OP_KERNEL          ? &w->path.kernels
          : o->kind == OP_HOST_FUNCTION ? &w->path.host_work
                                        : &w->path.copies,
          o->start);
    spend(w, &w->path.latency, o->start - timed->lag);
    w->path.edges[timed->release]++;
    w->op = timed->cause;
    w->call = w->own_op_passed = timed->cause ? 0 : timed->through;
}

static void leave_call(walk *w)
{
    const model *m = w->m;
    const call *c = &m->t->calls.items[w->call];
    const call_model *timed = &m->calls[w->call];
    uint32_t holder = link_source(m, w->call, LINK_LOCK);
    uint32_t awaited = m->latest_op[m->graph.wait_node[w->call]];
    bool waits_first = timed->hold == HOLD_DRAIN || timed->hold == HOLD_QUEUE;
    if (timed->hold && timed->waited > 0 && awaited &&
        (waits_first || w->own_op_passed != w->call)) {
        spend(w, &w->path.calls, end_of_op(m, awaited));
        w->path.host_waits++;
        w->op = awaited;
        w->call = 0;
    } else if (holder) {
        w->call = holder;
    } else {
        spend(w, &w->path.calls, c->start);
        spend(w, &w->path.host_work, c->start - timed->gap);
        uint32_t before = timed->previous;
        for (const host_link *link = links_of(m, w->call); link && link->call == w->call; link++)
            if (link->kind == LINK_HAND_OFF &&
                (!before || m->t->calls.items[link->source].end > m->t->calls.items[before].end))
                before = link->source;
        w->call = before;
    }
}

critical_path find_critical_path(const model *m)
{
    walk w = {.m = m, .now = m->last_end};
    EACH (op, m->by_start)
        w.op = end_of_op(m, *op) == m->last_end ? *op : w.op;
    /* The bound only matters if a trace's clocks contradict each other. */
    size_t steps = m->t->calls.count * 2 + m->t->ops.count;
    while ((w.op || w.call) && w.now > m->first_start && steps--)
        (w.op ? leave_operation : leave_call)(&w);
    spend(&w, &w.path.host_work, m->first_start);
    return w.path;
}
