#include "rules/phrases.h"

static uint32_t allocating_call(const analysis *a, uint32_t index)
{
    return a->released[index] ? a->t->allocations.items[a->released[index]].created_by : 0;
}

/* Behind a wait that was meant for one stream the device is idle already, but this call would
 * drain it as soon as that wait is gone. */
static bool hides_behind_wait(const analysis *a, const candidate *at)
{
    uint32_t wait = a->m->calls[at->latest_async].settled_by;
    return a->m->working_streams > 2 && wait && a->t->calls.items[wait].kind != CALL_DEVICE_SYNC &&
           !(a->m->calls[wait].facts & FACT_JOINS);
}

static match match_call(const analysis *a, const candidate *at)
{
    if (at->timed->hold != HOLD_DRAIN || at->timed->facts & FACT_LOAD_DRAINED ||
        at->c->kind == CALL_DEVICE_RESET || at->index < a->m->first_work)
        return (match){0};
    uint32_t made = allocating_call(a, at->index);
    return (match){.offends = true,
                   .qualifies = at->index < a->m->last_work &&
                                (at->timed->facts & FACT_AMID_WORK || hides_behind_wait(a, at)),
                   .held = time_in_call(at->c),
                   .edits = EDIT_REMOVED,
                   .companions = {{made > a->m->first_work ? made : 0, EDIT_REMOVED}}};
}

static const char *remedy(const analysis *a, finding *f)
{
    f->action = "moving this call away from the GPU's work";
    if (made_by(a->m, f->worst, "Thrust"))
        return "Thrust allocates and frees temporary storage in each call. Give it a caching or "
               "stream-ordered allocator: thrust::cuda::par_nosync(allocator).on(stream).";
    switch (a->t->calls.items[f->worst].kind) {
    case CALL_FREE:
        return "Allocate once, a buffer for each stream, and free after the last of the work; or "
               "use cudaMallocAsync and cudaFreeAsync.";
    case CALL_HOST_FREE:
    case CALL_HOST_UNREGISTER:
        return "Pin once, a buffer for each stream, and release them after the last of the work.";
    case CALL_LAUNCH:
        f->action = "reserving this kernel's local memory at start-up";
        return "Launch this kernel once before the concurrent work, or raise cudaLimitStackSize "
               "there, so that its local memory is reserved already.";
    default:
        return "Make this call before the concurrent work begins, or after it has ended.";
    }
}

static void describe(const analysis *a, finding *f)
{
    const call *c = &a->t->calls.items[f->worst];
    uint32_t awaited = awaited_op(a->m, f->worst);
    relate(f, "waited-for", a->t->ops.items[awaited].call);
    relate(f, "allocation", allocating_call(a, f->worst));
    phrase effect = phrase_of("It held its thread for %s, waiting for %s.",
                              duration_text(time_in_call(c)).text, op_phrase(a->t, awaited).text);
    if (!awaited && has_gpu_times(a->m)) {
        f->confidence = CONFIDENCE_INFERRED;
        effect =
            phrase_of("In this run it found the device idle, and would wait as soon as it is not.");
    }
    f->message = format_string(
        "%s waits until all work on the device is done, in every stream. %s%s%s",
        c->kind == CALL_LAUNCH ? "A launch that needs more local memory than any before it"
                               : api_name(a->t, f->worst),
        effect.text, held_up_sentence(a, f).text, library_sentence(a, f).text);
    f->fix = copy_string(remedy(a, f));
}

const rule implicit_sync_rule = {.name = "implicit-sync",
                                 .grouping = BY_SITE,
                                 .claims = true,
                                 .match = match_call,
                                 .describe = describe};
