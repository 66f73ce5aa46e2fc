#include "rules/sentences.h"
#include "rules/set_up.h"

#include <inttypes.h>

/* A call that the driver answers from memory takes about a microsecond. The tracer records
 * inquiries from the same time on. */
#define SLOW_CALL MICROSECONDS(10)

/* Calls that a loop can do without. Allocations, streams and graphs are alloc-churn's. */
static bool is_avoidable(const trace *t, const call *c)
{
    return c->kind == CALL_INQUIRY || c->kind == CALL_EVENT_CREATE ||
           c->kind == CALL_EVENT_DESTROY || takes_elapsed_time(t, c) || c->kind == CALL_MODULE_LOAD;
}

/* cudaFuncGetAttributes and its like may load a kernel, and that has to happen once. */
static void *find_loads(const survey *run)
{
    bool *loads = NEW_LARGE_ARRAY(bool, run->t->calls.count);
    EACH (item, run->t->overheads)
        if (item->kind == OVERHEAD_FUNCTION_LOAD || item->kind == OVERHEAD_MODULE_LOAD ||
            item->kind == OVERHEAD_JIT)
            loads[item->call] = true;
    return loads;
}

static match match_call(const survey *run, const candidate *at)
{
    const bool *loads = at->state;
    if (!is_avoidable(run->t, at->c) || at->hold.kind || loads[at->index] ||
        at->index < run->m->host.first_work || at->index > run->m->host.last_work)
        return (match){0};
    /* A wait for another thread's lock in the driver is that thread's doing. */
    nanos own = time_in_call(at->c) - at->timed->waited;
    nanos idle = MIN(own, at->c->end - at->quiet_since);
    bool starves = own >= SLOW_CALL && idle > 0;
    return (match){.offends = starves,
                   .qualifies = starves && at->nth >= FEWEST_LAPS,
                   .held = idle,
                   .edits = EDIT_REMOVED};
}

/* The program still has to make the call once. */
static void decide(const survey *run, finding *f)
{
    f->one_off = time_in_call(&run->t->calls.items[f->calls.items[0]]);
}

static const char *remedy(const trace *t, const call *c)
{
    if (takes_elapsed_time(t, c))
        return "Keep the events, and read their times after the loop.";
    switch (c->kind) {
    case CALL_EVENT_CREATE:
    case CALL_EVENT_DESTROY:
        return "Create the events once, outside the loop, and record them again in each lap.";
    case CALL_MODULE_LOAD:
        return "Call it once for each kernel, symbol or module, outside the loop, and keep any "
               "answer. What it loads or sets stays so.";
    default:
        return "Call it once, outside the loop, and keep the answer. If the answer changes, as the "
               "free memory does, ask less often, or just after issuing long work.";
    }
}

static void word(const survey *run, const finding *f, wording *w)
{
    nanos total = 0;
    EACH (index, f->calls)
        total += time_in_call(&run->t->calls.items[*index]);
    w->action = "taking this call out of the loop";
    w->message = format_string(
        "%s waits for no GPU work and issues none, but took %s on average. The GPU had nothing to "
        "do during %" PRId64 " such calls, for %s in all.%s",
        api_name(run->t, f->example), duration_text(total / (nanos)f->calls.count).text,
        counted_calls(run->t, &f->calls), duration_text(f->held).text,
        library_sentence(run, f->example).text);
    w->fix = copy_string(remedy(run->t, &run->t->calls.items[f->example]));
}

const rule slow_call_rule = {.name = "slow-call",
                             .grouping = BY_SITE,
                             .depends_on_timing = TIMING_ALWAYS,
                             .baseline_format = 2,
                             .claims = true,
                             .needs_gpu_times = true,
                             .prepare = find_loads,
                             .match = match_call,
                             .decide = decide,
                             .word = word};
