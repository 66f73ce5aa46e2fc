#include "rules/phrases.h"

static match match_call(const analysis *a, const candidate *at)
{
    const fence_effect *fence = &a->fences[at->index];
    if (a->t->streams.items[at->c->stream].kind != STREAM_LEGACY ||
        !a->m->graph.work_node[at->index] || at->timed->hold == HOLD_OWN_END ||
        at->timed->hold == HOLD_OWN_START)
        return (match){0};
    /* An event takes no time, so it costs something only between two streams' work. That spares
     * the pair of events around a timed region. Without GPU times, only that case is evident. */
    bool between = fence->met_work && fence->held_work;
    bool takes_time = issues_work(at->c) && has_gpu_times(a->m);
    return (match){.offends = true,
                   .qualifies = between || (takes_time && (fence->met_work || fence->held_work)),
                   .held = fence->delay,
                   .edits = EDIT_MOVED | EDIT_PRELOADED};
}

static uint32_t fenced_op(const model *m, uint32_t index)
{
    uint32_t op = m->latest_op[m->graph.work_node[index]];
    return m->t->ops.items[op].call == index ? m->ops[op].cause : op;
}

static void describe(const analysis *a, finding *f)
{
    const call *c = &a->t->calls.items[f->worst];
    const fence_effect *fence = &a->fences[f->worst];
    uint32_t awaited = fence->met_work ? fenced_op(a->m, f->worst) : 0;
    relate(f, "waited-for", a->t->ops.items[awaited].call);
    phrase before =
        awaited ? phrase_of(" It had to wait for %s.", op_phrase(a->t, awaited).text) : (phrase){0};
    phrase after = victim_sentence(a, f, fence->victim);
    f->confidence = CONFIDENCE_PROVEN;
    f->action = "moving this out of the default stream";
    f->message = format_string(
        "%s went into the legacy default stream, where it follows all earlier work in blocking "
        "streams and precedes all later work.%s%s%s",
        c->kind == CALL_LAUNCH
            ? phrase_of("The launch of %s", kernel_phrase(a->t, c->function).text).text
            : api_name(a->t, f->worst),
        before.text, after.text, library_sentence(a, f).text);
    const char *how =
        c->kind == CALL_LAUNCH   ? "Launch it in the stream that produces or consumes its buffer"
        : c->kind == CALL_MEMSET ? "Use cudaMemsetAsync in the stream that uses the buffer"
        : issues_work(c)         ? "Issue it asynchronously in the stream that uses the buffer"
                                 : "Give it the stream whose work it is about";
    f->fix = format_string("%s. Streams made with cudaStreamNonBlocking ignore the default stream, "
                           "and then need events for any order that they took from it.%s",
                           how, preload_sentence(a, f).text);
}

const rule default_stream_rule = {.name = "default-stream",
                                  .grouping = BY_SITE,
                                  .claims = true,
                                  .match = match_call,
                                  .describe = describe};
