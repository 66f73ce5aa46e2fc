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
    back_to = MAX(back_to, w->m->span.start);
    *on += MAX(0, counted_between(w->m->t, back_to, w->now));
    w->now = MIN(w->now, back_to);
}

static void leave_operation(walk *w)
{
    const operation *o = &w->m->t->ops.items[w->op];
    const op_timing *timed = &w->m->timing.ops[w->op];
    w->path.operations += op_weight(w->m->t, w->op);
    spend(w, &w->path.latency, end_of_op(w->m, w->op));
    spend(w,
          o->kind == OP_KERNEL          ? &w->path.kernels
          : o->kind == OP_HOST_FUNCTION ? &w->path.host_work
                                        : &w->path.copies,
          o->start);
    spend(w, &w->path.latency, o->start - timed->lag);
    w->path.edges[timed->release] += op_weight(w->m->t, w->op);
    w->op = timed->cause;
    w->call = w->own_op_passed = timed->cause ? 0 : timed->through;
}

static void leave_call(walk *w)
{
    const model *m = w->m;
    const call *c = &m->t->calls.items[w->call];
    const call_timing *timed = &m->timing.calls[w->call];
    hold_kind hold = hold_of(m, w->call);
    uint32_t holder = link_source(&m->threads.locks, w->call);
    uint32_t awaited = m->timing.latest_op[m->graph.wait_node[w->call]];
    if (hold && timed->waited > 0 && awaited &&
        (waits_before_its_job(hold) || w->own_op_passed != w->call)) {
        spend(w, &w->path.calls, end_of_op(m, awaited));
        w->path.host_waits += call_weight(m->t, w->call);
        w->op = awaited;
        w->call = 0;
    } else if (holder) {
        w->call = holder;
    } else {
        spend(w, &w->path.calls, c->start);
        spend(w, &w->path.host_work, c->start - timed->gap);
        uint32_t before = previous_call(m, w->call);
        EACH_LINK (link, &m->threads.hand_offs, w->call)
            if (!before || m->t->calls.items[link->source].end > m->t->calls.items[before].end)
                before = link->source;
        w->call = before;
    }
}

critical_path find_critical_path(const model *m)
{
    walk w = {.m = m, .now = m->span.end};
    EACH (op, m->gpu.by_start)
        w.op = end_of_op(m, *op) == m->span.end ? *op : w.op;
    /* The bound only matters if a trace's clocks contradict each other. */
    size_t steps = m->t->calls.count * 2 + m->t->ops.count;
    while ((w.op || w.call) && w.now > m->span.start && steps--)
        (w.op ? leave_operation : leave_call)(&w);
    spend(&w, &w.path.host_work, m->span.start);
    return w.path;
}
