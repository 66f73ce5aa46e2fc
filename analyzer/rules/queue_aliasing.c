#include "rules/phrases.h"

enum { DEFAULT_QUEUES = 8, MOST_QUEUES = 32 };

/* The kernel of another stream that is ahead of this call's in their hardware queue, or 0. */
static uint32_t kernel_ahead(const model *m, const call *c)
{
    EACH_EDGE (e, &m->graph, m->graph.node_of_op[c->first_op])
        if (e->kind == EDGE_QUEUE)
            return m->graph.nodes.items[e->source].op;
    return 0;
}

static match match_call(const analysis *a, const candidate *at)
{
    if (at->c->kind != CALL_LAUNCH || at->c->op_count != 1)
        return (match){0};
    const op_model *timed = &a->m->ops[at->c->first_op];
    uint32_t ahead = kernel_ahead(a->m, at->c);
    bool shares = ahead && was_unfinished(a->m, a->t->ops.items[ahead].call, at->index);
    return (match){.offends = shares,
                   .qualifies = shares,
                   .held = timed->release == EDGE_QUEUE ? timed->delay : 0,
                   .edits = EDIT_MORE_QUEUES};
}

static void describe(const analysis *a, finding *f)
{
    const call *c = &a->t->calls.items[f->worst];
    uint32_t ahead = kernel_ahead(a->m, c);
    int queues = a->t->hardware_queues ? a->t->hardware_queues : DEFAULT_QUEUES;
    relate(f, "waited-for", a->t->ops.items[ahead].call);
    f->action = "giving the streams more hardware queues";
    f->message = format_string("%u streams shared %d hardware queues, and a queue is served in "
                               "order. So %s could not start "
                               "before %s had, though nothing orders the two; that cost it %s.",
                               a->m->working_streams, queues, work_phrase(a->t, f->worst).text,
                               op_phrase(a->t, ahead).text, duration_text(f->worst_held).text);
    f->fix = format_string(
        "%s launch breadth first: each stream's first kernel, then each one's second.",
        queues < MOST_QUEUES ? "Set CUDA_DEVICE_MAX_CONNECTIONS=32 before CUDA starts. Or"
                             : "There are no more queues to be had, so use at most 32 streams, or");
}

const rule queue_aliasing_rule = {.name = "queue-aliasing",
                                  .grouping = BY_PROCESS,
                                  .needs_gpu_times = true,
                                  .match = match_call,
                                  .describe = describe};
