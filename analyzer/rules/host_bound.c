#include "rules/pauses.h"
#include "rules/sentences.h"
#include "rules/set_up.h"
#include "trace/scope.h"

#include <string.h>

/* Pauses in fewer of a loop's laps than one in so many are the scheduler's or the collector's. */
enum { LAPS_PER_PAUSE = 16 };

typedef enum {
    PAUSE_STAYS, /* how much shorter it can get, no trace can tell */
    PAUSE_OVERLAPS,
    PAUSE_GOES,
    PAUSE_IS_MEANT
} pause_fix;

typedef struct {
    pause_fix effect;
    const char *action, *fix;
} pause_advice;

static const pause_advice by_topic[TOPIC_COUNT] = {
    [TOPIC_COMPILING] =
        {PAUSE_STAYS, "not compiling in the loop",
         "Something is compiled again and again, mostly because a shape or a Python value changes. "
         "Pad to a few fixed shapes, and make each jitted function once."},
    [TOPIC_IMPORTING] = {PAUSE_IS_MEANT, "the GPU idles while modules are imported",
                         "None needed."},
    [TOPIC_DATA_LOADER] = {PAUSE_GOES, "having the next batch ready",
                           "Give the DataLoader more num_workers, or make each sample cheaper. The "
                           "gain assumes enough workers to remove the pause."},
    [TOPIC_GLOO] = {PAUSE_STAYS, "a faster collective",
                    "gloo moves GPU tensors through the host. With a GPU for each rank, use the "
                    "nccl backend. Otherwise reduce less often, by accumulating gradients under "
                    "no_sync(). Part of this time may be a wait for a slower rank."},
    [TOPIC_MPI] = {PAUSE_STAYS, "overlapping this MPI call",
                   "Start the exchange with its non-blocking form, such as MPI_Iallreduce, and "
                   "issue GPU work that does not need it before waiting. Part of this time may be "
                   "a wait for a slower rank."},
    [TOPIC_CUPY_STAGING] = {PAUSE_GOES, "pinning this array",
                            "CuPy copies a pageable array into a pinned buffer before it uploads "
                            "it. Keep the input in " CUPY_PINNED ", which is uploaded as it is."},
    [TOPIC_SAVING] = {PAUSE_STAYS, "saving less often",
                      "Save or log less often, or from another thread."},
    [TOPIC_COLLECTING] =
        {PAUSE_STAYS, "collecting less often",
         "Remove gc.collect() from the loop, or call gc.freeze() after the set-up."},
    [TOPIC_CHECKING] = {PAUSE_IS_MEANT, "the GPU idles while the CPU checks results",
                        "None needed."},
    [TOPIC_RANDOM_DATA] = {PAUSE_IS_MEANT, "the GPU idles while the CPU makes test data",
                           "None needed."},
    [TOPIC_SLEEPING] = {PAUSE_STAYS, "not sleeping here",
                        "Wait for the thing itself, and not for a fixed time."}};

static const pause_advice prepares_input = {
    PAUSE_OVERLAPS, "overlapping the host work before this line with the GPU's",
    "Prepare the next input in another thread while the GPU works on this one"};
static const pause_advice unknown_work = {
    PAUSE_STAYS, "the GPU idles while the host does something else",
    "A trace cannot tell how to make that work faster, or whether the GPU could do it."};

/* The time in which another thread made calls, as autograd's does, was no pause of the program. */
static bool others_called_during(const candidate *at)
{
    const call *latest = at->c - 1;
    return latest->thread != at->c->thread &&
           is_less_than_half(at->c->start - latest->end, at->timed->gap);
}

static match match_call(const survey *run, const candidate *at)
{
    /* The pause before the first work that is judged starves nothing. */
    if (at->c->start <= run->m->span.start || at->index > run->m->host.last_work ||
        !previous_call(run->m, at->index) || at->timed->gap < HOST_WORK || at->hold.polls ||
        window_at(run->t, at->c->start - at->timed->gap) != window_at(run->t, at->c->start))
        return (match){0};
    nanos idle = MIN(at->c->start - at->quiet_since, at->timed->gap);
    bool starves = is_most_of(idle, HOST_WORK);
    bool regular = at->nth * LAPS_PER_PAUSE >= run->stack_calls[at->c->stack];
    return (match){.offends = starves,
                   .qualifies = starves && regular && at->nth >= FEWEST_LAPS &&
                                at->latest_async >= at->previous,
                   .held = idle,
                   .edits = others_called_during(at) ? 0 : EDIT_PREFETCHED};
}

/* The pause leads to an upload, and does not follow the download of a result that it may need. */
static bool makes_input(const model *m, uint32_t index)
{
    const call *after = &m->t->calls.items[work_from(m, index)];
    const call *before = &m->t->calls.items[work_up_to(m, previous_call(m, index))];
    return work_of_call(m->t, after) == OP_UPLOAD && !(work_of_call(m->t, before) == OP_DOWNLOAD &&
                                                       bytes_of_call(m->t, before) > SCALAR_BYTES);
}

static const pause_advice *advice_for(const survey *run, const finding *f,
                                      const pause_activity *seen)
{
    if (seen->about == TOPIC_CPU_VERSION && is_main_activity(seen))
        return makes_input(run->m, f->example) ? &prepares_input : &by_topic[TOPIC_CHECKING];
    if (seen->about && is_main_activity(seen))
        return &by_topic[seen->about];
    bool in_library =
        run->m->sites.library_frame[seen->stack] && is_python_call(run->m, f->example) &&
        run->t->frames.items[innermost_via(&run->m->sites.stacks[seen->stack])].python;
    return makes_input(run->m, f->example) && !in_library && !seen->mostly_blocked ? &prepares_input
                                                                                   : &unknown_work;
}

static void decide(const survey *run, finding *f)
{
    pause_activity seen = pause_activity_before(run->m, &f->calls);
    const pause_advice *advice = advice_for(run, f, &seen);
    if (advice->effect == PAUSE_IS_MEANT)
        f->excuse = advice->action;
    else if (advice == &unknown_work)
        f->remedy = REMEDY_NONE;
    else if (advice->effect == PAUSE_STAYS)
        f->remedy = REMEDY_UNMEASURED;
    /* The first format's writer had no samples, and blamed other calls or none. */
    f->baseline_format = seen.samples ? 2 : 1;
    f->sets_pace = seen.about == TOPIC_DATA_LOADER && seen.mostly_blocked;
    EACH (edit, f->edits)
        if (advice->effect == PAUSE_GOES)
            edit->edits = EDIT_NO_PAUSE;
}

static bool pauses_outlast_gpu(const finding *f)
{
    return f->payoff.withdrawn ||
           (f->payoff.gain != NO_TIME && is_less_than_half(best_gain(&f->payoff), f->held));
}

/* How much faster the host's own code can get, no trace can tell. */
static bool doubts_gain(const survey *run, const finding *f)
{
    pause_activity seen = pause_activity_before(run->m, &f->calls);
    return advice_for(run, f, &seen) == &prepares_input && pauses_outlast_gpu(f) &&
           !is_significant(run, best_gain(&f->payoff));
}

static phrase activity_sentence(const survey *run, const pause_activity *seen, wording *w)
{
    phrase name = pause_activity_name(run->m, seen);
    if (!seen->samples)
        return seen->about ? phrase_of(" By its NVTX range, the host was %s.", name.text)
                           : phrase_of(" No sample shows what the host did.");
    PUSH(w->related, (related_call){ROLE_HOST_WORK, seen->call, seen->stack});
    phrase place = frame_phrase(&run->t->frames.items[run->m->sites.stacks[seen->stack].blamed]);
    return phrase_of(" The host was %s%s%s%s, in %zu of %zu samples.",
                     strcmp(name.text, UNNAMED_WORK) ? name.text : "in code without symbols",
                     place.text[0] ? " (" : "", place.text, place.text[0] ? ")" : "",
                     seen->agreeing, seen->samples);
}

static void word(const survey *run, const finding *f, wording *w)
{
    const model *m = run->m;
    uint32_t before = previous_call(m, f->example);
    pause_activity seen = pause_activity_before(m, &f->calls);
    const pause_advice *advice = advice_for(run, f, &seen);
    bool overlaps = advice == &prepares_input;
    bool outlasts_gpu = overlaps && pauses_outlast_gpu(f);
    time_span pause = pause_before(m, f->example);
    char *range = ranges_at(run->t, run->t->calls.items[f->example].thread,
                            pause.end - (pause.end - pause.start) / 2);
    add_related_call(w, ROLE_BEFORE_PAUSE, before);
    w->action = advice->action;
    w->message = format_string(
        "Between %s (%s) and this line the host made no CUDA call for %s%s%s, and the GPU had "
        "nothing to do. Such pauses left it idle for %s in all.%s%s",
        api_name(run->t, before), place_phrase(m, before).text,
        duration_text(pause.end - pause.start).text, range ? ", in the NVTX range " : "",
        range ? range : "", duration_text(f->held).text, activity_sentence(run, &seen, w).text,
        outlasts_gpu ? " The pauses outlast the GPU's work, so overlap alone cannot hide them."
                     : "");
    free(range);
    w->fix = format_string("%s%s", advice->fix,
                           !overlaps ? ""
                           : outlasts_gpu
                               ? ", and make that work faster or spread it over several threads."
                               : ", if it does not depend on this lap's result.");
}

const rule host_bound_rule = {.name = "host-bound",
                              .grouping = BY_SITE,
                              .depends_on_timing = TIMING_ALWAYS,
                              .needs_gpu_times = true,
                              .match = match_call,
                              .decide = decide,
                              .doubts_gain = doubts_gain,
                              .word = word};
