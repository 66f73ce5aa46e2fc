#include "rules/phrases.h"

static match match_call(const analysis *a, const candidate *at)
{
    bool blocked = a->t->launch_blocking && at->timed->hold == HOLD_OWN_END &&
                   at->c->kind != CALL_COPY && !is_pageable_copy(a->t, at->c);
    if (!blocked)
        return (match){0};
    return (match){.offends = true,
                   .qualifies = true,
                   .held = at->index < a->m->last_work ? time_in_call(at->c) : 0,
                   .edits = EDIT_ASYNC | EDIT_PRELOADED};
}

static void describe(const analysis *a, finding *f)
{
    f->action = "unsetting CUDA_LAUNCH_BLOCKING";
    f->message = format_string("CUDA_LAUNCH_BLOCKING was set when CUDA started, so every launch "
                               "waited for its own kernel. "
                               "This one held its thread for %s.%s",
                               duration_text(time_in_call(&a->t->calls.items[f->worst])).text,
                               held_up_sentence(a, f).text);
    f->fix =
        format_string("Unset CUDA_LAUNCH_BLOCKING, which is meant for debugging. The program or "
                      "its start-up script may be setting it.%s",
                      preload_sentence(a, f).text);
}

const rule launch_blocking_rule = {.name = "launch-blocking",
                                   .grouping = BY_PROCESS,
                                   .claims = true,
                                   .match = match_call,
                                   .describe = describe};
