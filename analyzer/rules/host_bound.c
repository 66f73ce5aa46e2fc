#include "rules/frameworks.h"
#include "rules/phrases.h"
#include "trace/scope.h"

/* One pause is a phase of the program, and two may be chance. */
enum { FEWEST_PAUSES = 3 };

static match match_call(const analysis *a, const candidate *at)
{
    if (at->index > a->m->last_work || !at->timed->previous || at->timed->gap < HOST_WORK ||
        at->timed->facts & FACT_POLLING ||
        window_at(a->t, at->c->start - at->timed->gap) != window_at(a->t, at->c->start))
        return (match){0};
    /* The first lap's pause starves nothing, but the second lap's work can begin when it ends. */
    if (at->index <= a->m->first_work)
        return (match){.edits = EDIT_PREFETCHED};
    nanos idle = MIN(at->c->start - at->quiet_since, at->timed->gap);
    bool starves = idle > HOST_WORK / 2;
    /* Pauses in a few of a loop's many laps are the scheduler's or the collector's. */
    bool regular =
        (uint64_t)(at->offenders + 1) * 16 >= a->site_calls[a->m->sites.of_call[at->index]];
    /* In a part of the run, the first lap's pause lies before the span and is no gain. */
    bool removable = at->c->start > a->m->first_start && awaits_batch(a->m, at->index);
    return (match){.offends = starves,
                   .qualifies = starves && regular && at->offenders + 1 >= FEWEST_PAUSES &&
                                at->latest_async >= at->previous,
                   .held = MIN(idle, at->c->start - a->m->first_start),
                   .edits = removable ? EDIT_NO_PAUSE : EDIT_PREFETCHED};
}

static void describe(const analysis *a, finding *f)
{
    uint32_t before = a->m->calls[f->worst].previous;
    bool outlasts_gpu = f->gain != NO_TIME && best_gain(f) * 2 < f->held;
    relate(f, "before-pause", before);
    f->action = "overlapping the host work before this line with the GPU's";
    char *range = ranges_at(a->t, a->t->calls.items[f->worst].thread,
                            a->t->calls.items[f->worst].start - a->m->calls[f->worst].gap / 2);
    f->message = format_string(
        "Between %s (%s) and this line the host made no CUDA call for %s%s%s, and the GPU had "
        "nothing to do. Such pauses left it idle for %s in all.%s",
        api_name(a->t, before), place_phrase(a->m, before).text,
        duration_text(a->m->calls[f->worst].gap).text, range ? ", in the NVTX range " : "",
        range ? range : "", duration_text(f->held).text,
        outlasts_gpu ? " They outlast the GPU's work, so overlap alone cannot hide them." : "");
    free(range);
    f->fix =
        format_string("Prepare the next input in another thread while the GPU works on this one%s.",
                      outlasts_gpu ? ", and make that work faster or spread it over several threads"
                                   : ", if it does not depend on this lap's result");
    /* How much faster the host's own code can get, no trace can tell. */
    if (outlasts_gpu && !is_significant(a, best_gain(f)))
        f->gain = NO_TIME;
}

const rule host_bound_rule = {.name = "host-bound",
                              .grouping = BY_SITE,
                              .needs_gpu_times = true,
                              .match = match_call,
                              .describe = describe};
