#include "rules/phrases.h"

static bool also_fences(const analysis *a, uint32_t index)
{
    return a->fences[index].met_work || a->fences[index].held_work;
}

static match match_call(const analysis *a, const candidate *at)
{
    if (at->c->kind != CALL_COPY_ASYNC || !is_pageable_copy(a->t, at->c))
        return (match){0};
    return (match){.offends = true,
                   .qualifies = true,
                   .held = time_in_call(at->c),
                   .edits =
                       EDIT_ASYNC | EDIT_PINNED | (also_fences(a, at->index) ? EDIT_MOVED : 0)};
}

static void describe(const analysis *a, finding *f)
{
    const call *c = &a->t->calls.items[f->worst];
    const char *side = work_of_call(a->t, c) == OP_UPLOAD ? "source" : "destination";
    uint32_t awaited = awaited_op(a->m, f->worst);
    short_text held = duration_text(time_in_call(c));
    phrase effect =
        phrase_of("the call first copied it to a staging buffer, which took %s.", held.text);
    if (a->m->calls[f->worst].hold) {
        relate(f, "waited-for", a->t->ops.items[awaited].call);
        effect =
            phrase_of("the call held its thread for %s, waiting for %s%sthe copy.", held.text,
                      awaited ? op_phrase(a->t, awaited).text : "", awaited ? " and for " : "");
    }
    f->action = "pinning this buffer";
    f->message = format_string(
        "The %s is pageable, so %s%s%s Static, stack and malloc memory are all pageable.", side,
        effect.text, a->m->calls[f->worst].hold ? held_up_sentence(a, f).text : "",
        library_sentence(a, f).text);
    f->fix = format_string(
        "Allocate the %s with cudaMallocHost, or pin it with cudaHostRegister.%s Pinning orders "
        "nothing: the call then returns at once, so wait for the stream before the host %s.%s",
        side, also_fences(a, f->worst) ? " Also move the copy out of the default stream." : "",
        side[0] == 's' ? "changes the source" : "reads the result",
        pinned_speed_sentence(a, f).text);
}

const rule pageable_copy_rule = {.name = "pageable-copy",
                                 .grouping = BY_SITE,
                                 .claims = true,
                                 .match = match_call,
                                 .describe = describe};
