/* What calls and operations cost in a replay: as recorded, without the tracer, and after an edit.
 */
#ifndef CUWHY_MODEL_COSTS_H
#define CUWHY_MODEL_COSTS_H

#include "model/model.h"

typedef struct {
    nanos gap, lead, tail;
} call_cost;

typedef struct {
    nanos body, tail; /* in its pool */
    nanos after;      /* holding only its stream */
    nanos issue_delay, edge_delay, release_delay;
    uint16_t pool;
} op_cost;

/* With no plan, the costs are those of the traced run. */
call_cost cost_of_call(const model *m, const edit_set *plan, uint32_t index);

#define GRAPH_NODE_DELAY 300
#define COPY_LATENCY MICROSECONDS(2)

/* Inline, since each step of a replay wants only a part of it. */
__attribute__((always_inline)) static inline op_cost cost_of_op(const model *m,
                                                                const edit_set *plan, uint32_t op)
{
    const operation *o = &m->t->ops.items[op];
    const op_model *timed = &m->ops[op];
    op_cost cost = {.body = timed->body,
                    .tail = timed->tail,
                    .after = end_of_op(m, op) - o->end,
                    .issue_delay =
                        timed->direct_edge == EDGE_ISSUE ? timed->lag : timed->issue_delay,
                    .edge_delay = timed->edge_delay,
                    .release_delay = timed->lag,
                    .pool = timed->pool};
    /* The turn-around between two users of a pool keeps it busy too. */
    if (timed->release == EDGE_ENGINE || timed->release == EDGE_CAPACITY)
        cost.body += timed->release == EDGE_ENGINE ? timed->lag : MIN(timed->lag, CLOCK_TOLERANCE);
    edit_set edits = plan ? plan[o->call] : 0;
    if (edits & EDIT_PINNED && o->host_memory == MEMORY_PAGEABLE &&
        (o->kind == OP_UPLOAD || o->kind == OP_DOWNLOAD)) {
        link_speed speed =
            m->pinned_speed[device_of_stream(m->t, o->stream)][o->kind == OP_DOWNLOAD];
        double transfer = MIN((double)cost.body, (double)o->bytes / speed.bytes_per_ns);
        cost.body = MIN(cost.body, COPY_LATENCY + (nanos)transfer);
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

#endif
