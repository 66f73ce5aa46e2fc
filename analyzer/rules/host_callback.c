#include "rules/sentences.h"

#include <inttypes.h>

/* Bounds the search for work that it held up. CUDA queues about a thousand launches a stream. */
enum { LOOK_AHEAD = 4096 };

static match match_call(const survey *run, const candidate *at)
{
    if (at->c->kind != CALL_HOST_FUNCTION || at->c->op_count != 1)
        return (match){0};
    const operation *o = &run->t->ops.items[at->c->first_op];
    return (match){
        .offends = true, .qualifies = true, .held = o->end - o->start, .edits = EDIT_OFF_STREAM};
}

static void word(const survey *run, const finding *f, wording *w)
{
    const trace *t = run->t;
    int64_t queued = 0;
    EACH (index, f->calls)
        if (run->m->timing.ops[t->calls.items[*index].first_op].release == EDGE_ENGINE)
            queued += call_weight(t, *index);
    uint32_t own = t->calls.items[f->example].first_op;
    uint32_t victim = 0;
    for (uint32_t op = own; !victim && op < MIN(own + LOOK_AHEAD, t->ops.count); op++)
        if (run->m->timing.ops[op].cause == own && t->ops.items[op].kind != OP_HOST_FUNCTION)
            victim = t->ops.items[op].call;
    w->action = "taking this host function off the stream";
    w->message =
        format_string("A host function holds its stream while it runs, here for %s.%s%s",
                      duration_text(f->example_held).text, victim_sentence(run, w, victim).text,
                      queued ? phrase_of(" Host functions of all streams take turns on one thread, "
                                         "and %" PRId64 " of these %" PRId64 " waited for another.",
                                         queued, counted_calls(t, &f->calls))
                                   .text
                             : "");
    w->fix = copy_string("Record an event in its place, and let a thread of your own wait for that "
                         "and do the work. The gain assumes a thread for each, and that the "
                         "stream's later work does not use what the function computes.");
}

const rule host_callback_rule = {.name = "host-callback",
                                 .grouping = BY_SITE,
                                 .claims = true,
                                 .needs_gpu_times = true,
                                 .match = match_call,
                                 .word = word};
