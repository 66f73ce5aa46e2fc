#include "rules/sentences.h"

#include <inttypes.h>

static match match_call(const survey *run, const candidate *at)
{
    if (!run->m->cores.calls)
        return (match){0};
    const call_contention *own = &run->m->cores.calls[at->index];
    return (match){.offends = own->taken > 0,
                   .qualifies = own->taken > HOST_WORK,
                   .held = own->taken,
                   .edits = own->queued_share > 0 || own->taken > 0 ? EDIT_NO_SPIN : 0};
}

/* The replay knows no thread that makes no CUDA call. Such a thread can have cost the run at most
 * the time in which the GPU idled for the host. */
static void decide(const survey *run, finding *f)
{
    if (is_most_of(run->m->cores.from_callers, run->m->cores.taken))
        return;
    f->remedy = REMEDY_UNMEASURED;
    f->confidence = CONFIDENCE_INFERRED;
    f->held = MIN(f->held, run->usage.host_work);
}

static void word(const survey *run, const finding *f, wording *w)
{
    nanos taken = 0;
    EACH (index, f->calls)
        taken += run->m->cores.calls[*index].taken * call_weight(run->t, *index);
    w->action = "letting this wait sleep";
    w->message = format_string(
        "%s spins on a core while it waits. The process had %" PRId64 " core%s, and its other "
        "threads were ready to run and had none for %s of that time.%s%s",
        api_name(run->t, f->example), run->t->cpus, run->t->cpus == 1 ? "" : "s",
        duration_text(taken).text,
        f->remedy == REMEDY_UNMEASURED
            ? " They make no CUDA call, so the trace does not show whether the GPU waited for them."
            : "",
        library_sentence(run, f->example).text);
    bool only_events = true;
    EACH (index, f->calls)
        only_events &= run->t->calls.items[*index].kind == CALL_EVENT_SYNC;
    w->fix = format_string(
        "%s cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync), which makes every wait sleep. A "
        "wait then returns some tens of microseconds later. More cores would help as much.",
        only_events ? "Create the event with cudaEventBlockingSync, or call" : "Call");
}

static const framework_advice advice[] = {
    {FRAMEWORK_TORCH, NULL, NULL,
     "Before the call that waits, record a torch.cuda.Event(blocking=True) and call its "
     "synchronize(), which sleeps. Or give the process more cores, or fewer threads."},
    {FRAMEWORK_CUPY, NULL, NULL,
     "Before the call that waits, record a cupy.cuda.Event(block=True) and call its synchronize(), "
     "which sleeps. Or give the process more cores, or fewer threads."},
    {0}};

const rule spin_wait_rule = {.name = "spin-wait",
                             .grouping = BY_PROCESS,
                             .depends_on_timing = TIMING_ALWAYS,
                             .baseline_format = 2,
                             .needs_gpu_times = true,
                             .match = match_call,
                             .decide = decide,
                             .word = word,
                             .advice = advice};
