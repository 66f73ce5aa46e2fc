#include "rules/phrases.h"

static match match_call(const analysis *a, const candidate *at)
{
    (void)a;
    if (at->timed->hold != HOLD_QUEUE)
        return (match){0};
    return (match){
        .offends = true, .qualifies = true, .held = time_in_call(at->c), .edits = EDIT_DEEP_QUEUE};
}

static void describe(const analysis *a, finding *f)
{
    const trace *t = a->t;
    uint32_t full = t->calls.items[f->worst].stream;
    uint32_t other = LAST(f->calls);
    while (other && (!issues_work(&t->calls.items[other]) || t->calls.items[other].stream == full))
        other = a->m->calls[other].next;
    relate(f, "held-up", other);
    f->action = "a deeper command queue";
    f->message =
        format_string("The command queue of %s was full, so these calls waited for the GPU to work "
                      "it off, for %s in all.%s",
                      stream_phrase(t, full).text, duration_text(f->held).text,
                      other ? phrase_of(" Meanwhile the thread could not issue %s (%s).",
                                        work_phrase(t, other).text, place_phrase(a->m, other).text)
                                  .text
                            : " The thread had nothing for another stream.");
    f->fix = copy_string(
        "Set CUDA_SCALE_LAUNCH_QUEUES=4x before CUDA starts. Or issue the streams' work "
        "in turns, or from a thread for each.");
}

const rule queue_full_rule = {.name = "queue-full",
                              .grouping = BY_SITE,
                              .claims = true,
                              .needs_gpu_times = true,
                              .match = match_call,
                              .describe = describe};
