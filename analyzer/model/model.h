/* The model of one run: a graph of host calls and GPU work, and what each part of it cost.
 * docs/model.md explains it. Each member is the output of one pass, which reads only the trace and
 * the members above it. */
#ifndef CUWHY_MODEL_MODEL_H
#define CUWHY_MODEL_MODEL_H

#include "base/large_array.h"
#include "base/thread_pool.h"
#include "model/buffers.h"
#include "model/children.h"
#include "model/completions.h"
#include "model/cores.h"
#include "model/fetches.h"
#include "model/graph.h"
#include "model/holds.h"
#include "model/outline.h"
#include "model/paging.h"
#include "model/result_reads.h"
#include "model/sharing.h"
#include "model/threads.h"
#include "model/thresholds.h"
#include "model/timing.h"
#include "model/unknown_calls.h"
#include "trace/abridgement.h"
#include "trace/calls.h"
#include "trace/sites.h"

typedef struct model {
    const trace *t;
    site_table sites;
    host_outline host;
    gpu_outline gpu;
    unknown_calls unknown;
    device_sharing sharing;
    call_holds holds;
    thread_waits threads;
    const bool *is_fetch; /* by call */
    nanos tracer_cost;
    graph graph;
    completions completions;
    device_children children;
    time_span span; /* of the judged GPU work; of the calls, in a trace without any */
    link_table result_reads;
    run_timing timing;
    buffer_use buffers;
    const page_stall *paging; /* by operation; NULL if no faults were recorded */
    core_contention cores;
} model;

void model_build(model *m, const trace *t, const code_border *border);
void model_free(model *m);

static inline uint32_t previous_call(const model *m, uint32_t index)
{
    return m->host.neighbours[index].previous;
}

static inline uint32_t next_call(const model *m, uint32_t index)
{
    return m->host.neighbours[index].next;
}

/* The nearest call of the same thread that issues work, which may be this one; or 0. */
uint32_t work_from(const model *m, uint32_t index);
uint32_t work_up_to(const model *m, uint32_t index);

static inline hold_kind hold_of(const model *m, uint32_t index)
{
    return m->holds.calls[index].kind;
}

static inline uint32_t known_done_at(const model *m, uint32_t index)
{
    return m->completions.known_at[index];
}

/* Whether the host could not know, when it made the call `at`, that `earlier` was done. */
static inline bool was_unfinished(const model *m, uint32_t earlier, uint32_t at)
{
    return earlier && (!known_done_at(m, earlier) || known_done_at(m, earlier) >= at);
}

/* The node whose edges say what a call's work had to follow. */
static inline uint32_t entry_node(const model *m, uint32_t index)
{
    const call *c = &m->t->calls.items[index];
    return c->op_count > 1 ? m->graph.node_of_op[c->first_op] - 1 : m->graph.work_node[index];
}

static inline nanos children_of(const model *m, uint32_t op)
{
    return m->children.ops ? m->children.ops[op].time : 0;
}

static inline nanos end_with_children(const model *m, uint32_t op)
{
    return m->t->ops.items[op].end + children_of(m, op);
}

/* When it let its stream go on. */
static inline nanos end_of_op(const model *m, uint32_t op)
{
    const child_bound *bounds = m->children.ops;
    return m->t->ops.items[op].end + (bounds && bounds[op].held_stream ? bounds[op].time : 0);
}

/* The frame in the user's code that a call is blamed on. */
static inline const frame *frame_of_call(const model *m, uint32_t index)
{
    return &m->t->frames.items[m->sites.sites.items[m->sites.of_call[index]].frame];
}

static inline const stack_summary *stack_of_call(const model *m, uint32_t index)
{
    return &m->sites.stacks[m->t->calls.items[index].stack];
}

/* The host's time before a call, since its thread's last call or its hand-off. */
static inline time_span pause_before(const model *m, uint32_t index)
{
    nanos end = m->t->calls.items[index].start;
    return (time_span){end - m->timing.calls[index].gap, end};
}

static inline bool is_python_call(const model *m, uint32_t index)
{
    return frame_of_call(m, index)->python;
}

static inline bool has_gpu_times(const model *m)
{
    return m->host.last_work && m->gpu.judged_ops;
}

static inline nanos model_span(const model *m)
{
    return counted_between(m->t, m->span.start, m->span.end);
}

#endif
