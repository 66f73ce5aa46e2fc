#include "rules/phrases.h"

/* Loading the inputs before the first kernel and fetching the result after the last are what
 * cudaMemcpy is for. */
static bool is_amid_work(const analysis *a, const candidate *at)
{
    bool unfinished = was_unfinished(a->m, at->latest_async, at->index);
    if (!at->latest_kernel)
        return unfinished && at->index < a->last_kernel;
    if (at->index < a->last_kernel)
        return unfinished || (at->previous && at->latest_kernel > at->previous);
    return unfinished && at->index < a->m->last_work && a->m->working_streams > 2;
}

static match match_call(const analysis *a, const candidate *at)
{
    if (at->c->kind != CALL_COPY)
        return (match){0};
    operation_kind work = work_of_call(a->t, at->c);
    if (work == OP_DEVICE_COPY || work == OP_PEER_COPY)
        return (match){0};
    return (match){.offends = true,
                   .qualifies = is_amid_work(a, at),
                   .held = time_in_call(at->c),
                   .edits = EDIT_ASYNC | EDIT_PINNED | EDIT_MOVED};
}

static void describe(const analysis *a, finding *f)
{
    const call *c = &a->t->calls.items[f->worst];
    uint32_t awaited = awaited_op(a->m, f->worst);
    bool fences = a->t->streams.items[c->stream].kind == STREAM_LEGACY && a->m->working_streams > 1;
    bool upload = work_of_call(a->t, c) == OP_UPLOAD;
    bool pageable = is_pageable_copy(a->t, c);
    relate(f, "waited-for", a->t->ops.items[awaited].call);
    f->action = "making this copy asynchronous";
    f->message = format_string(
        "%s is a blocking copy%s: it held its thread for %s, waiting for %s%sthe transfer.%s%s",
        api_name(a->t, f->worst),
        fences ? " in the default stream, which also fences every blocking stream" : "",
        duration_text(time_in_call(c)).text, awaited ? op_phrase(a->t, awaited).text : "",
        awaited ? " and for " : "", held_up_sentence(a, f).text, library_sentence(a, f).text);
    f->fix = format_string(
        "Use cudaMemcpyAsync in the stream that %s the buffer%s. %s%s",
        upload ? "consumes" : "produces",
        pageable ? ", with the host side pinned (cudaMallocHost or cudaHostRegister)" : "",
        upload ? "Leave the source unchanged until the copy is done."
               : "Wait for that stream only where the host reads the result.",
        pageable ? pinned_speed_sentence(a, f).text : "");
}

const rule blocking_copy_rule = {.name = "blocking-copy",
                                 .grouping = BY_SITE,
                                 .claims = true,
                                 .match = match_call,
                                 .describe = describe};
