#include "rules/phrases.h"

enum { FEWEST_CYCLES = 3, TRIM_LOOK_AHEAD = 8 };

static uint32_t creating_call(const analysis *a, uint32_t index)
{
    const call *c = &a->t->calls.items[index];
    if (c->kind == CALL_STREAM_DESTROY)
        return a->t->streams.items[c->stream].created_by;
    return a->released[index] && c->kind != CALL_DEVICE_RESET
               ? a->t->allocations.items[a->released[index]].created_by
               : 0;
}

static uint32_t trimming_call(const model *m, uint32_t index)
{
    uint32_t at = m->calls[index].next;
    for (int steps = 0; at && steps < TRIM_LOOK_AHEAD; steps++, at = m->calls[at].next)
        if (m->calls[at].hold == HOLD_SYNC)
            return m->calls[at].facts & FACT_TRIMS ? at : 0;
    return 0;
}

static match match_call(const analysis *a, const candidate *at)
{
    const model *m = a->m;
    uint32_t made = creating_call(a, at->index);
    /* Releasing at the end what was made at the start is no cycle. */
    bool cycles = made && made < m->last_work && (made > at->previous || made > m->first_work);
    if (at->index < m->first_work || (!cycles && at->c->kind != CALL_POOL_TRIM))
        return (match){0};
    match found = {.offends = true,
                   .qualifies = at->offenders + 1 >= FEWEST_CYCLES && at->previous < m->last_work,
                   .held = time_in_call(at->c) - at->timed->waited +
                           time_in_call(&a->t->calls.items[made]),
                   .edits = EDIT_REMOVED,
                   .companions = {{made, EDIT_REMOVED}}};
    if (at->c->kind == CALL_FREE_ASYNC) {
        /* Cycles that the pool serves from what it holds are what it is for. */
        found.qualifies &= time_in_call(&a->t->calls.items[made]) > NORMAL_LATENCY;
        uint32_t trim = trimming_call(m, at->index);
        found.companions[1] = (call_edit){trim, EDIT_NO_TRIM};
        found.held += trim ? m->calls[trim].tail : 0;
    }
    return found;
}

static const char *remedy(const analysis *a, const finding *f)
{
    if (made_by(a->m, f->worst, "Thrust"))
        return "Keep Thrust's vectors outside the loop, and give its algorithms a caching "
               "allocator "
               "for their temporary storage: thrust::cuda::par_nosync(allocator).on(stream).";
    switch (a->t->calls.items[f->worst].kind) {
    case CALL_FREE_ASYNC:
    case CALL_POOL_TRIM:
        return "Let the pool keep its memory: raise cudaMemPoolAttrReleaseThreshold, and do not "
               "trim "
               "it in the loop.";
    case CALL_STREAM_DESTROY:
        return "Create the streams once and reuse them.";
    case CALL_HOST_FREE:
    case CALL_HOST_UNREGISTER:
        return "Pin the memory once and reuse it.";
    default:
        return "Allocate once, outside the loop, and reuse the buffer.";
    }
}

static void describe(const analysis *a, finding *f)
{
    uint32_t release = f->worst;
    uint32_t made = creating_call(a, release);
    nanos making = 0;
    EACH (index, f->calls)
        making += time_in_call(&a->t->calls.items[creating_call(a, *index)]);
    f->action = "doing this once";
    f->fix = copy_string(remedy(a, f));
    f->message = format_string(
        "%s%s%s ran %zu times between the GPU's work, and took %s of the host's time.%s",
        made ? phrase_of("%s (%s)", api_name(a->t, made), place_phrase(a->m, made).text).text : "",
        made ? " and " : "",
        phrase_of("%s (%s)", api_name(a->t, release), place_phrase(a->m, release).text).text,
        f->calls.count, duration_text(f->held).text, library_sentence(a, f).text);
    /* Of the two halves, the costlier is named first. */
    if (made && making * 2 > f->held) {
        f->worst = made;
        relate(f, "release", release);
    } else {
        relate(f, "allocation", made);
    }
}

const rule alloc_churn_rule = {.name = "alloc-churn",
                               .grouping = BY_SITE,
                               .claims = true,
                               .match = match_call,
                               .describe = describe};
