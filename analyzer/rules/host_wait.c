#include "rules/phrases.h"
#include "trace/scope.h"

enum { LOOK_AHEAD = 64 };

static bool waits_for_default_stream(const analysis *a, uint32_t index)
{
    const graph *g = &a->m->graph;
    return a->t->streams.items[g->nodes.items[g->wait_node[index]].stream].kind == STREAM_LEGACY;
}

/* The wait that ends a warm-up is meant to keep it apart from what follows: the first wait, made
 * once, after a few kernels that all run again later. An event in a stream of the program's own
 * marks a dependency instead. */
static void *find_end_of_warm_up(const analysis *a)
{
    const trace *t = a->t;
    uint32_t *wait = NEW_ARRAY(uint32_t, 1);
    bool *only_before = NEW_ARRAY(bool, t->functions.count);
    int64_t more_after = 0;
    for (uint32_t index = a->first_kernel; index && index <= a->last_kernel; index++) {
        const call *c = &t->calls.items[index];
        if (!*wait && a->m->calls[index].hold == HOLD_SYNC)
            *wait = index;
        EACH_OP (op, c) {
            if (t->ops.items[op].kind == OP_KERNEL) {
                only_before[function_of_op(t, op)] = !*wait;
                more_after += *wait ? 1 : -1;
            }
        }
    }
    bool warms_up = more_after > 0 && a->site_calls[a->m->sites.of_call[*wait]] == 1 &&
                    (!t->calls.items[*wait].event || waits_for_default_stream(a, *wait));
    EACH_ROW (function, t->functions)
        warms_up &= !only_before[function];
    *wait = warms_up ? *wait : 0;
    free(only_before);
    return wait;
}

/* What a wait holds up is unknown if the recording stops before the thread's next work. */
static bool ends_the_recording(const model *m, uint32_t index)
{
    const call *calls = m->t->calls.items;
    uint32_t next = index;
    for (int steps = 0; next && steps < LOOK_AHEAD && !issues_work(&calls[next]); steps++)
        next = m->calls[next].next;
    return next && (next >= m->recorded_until ||
                    window_at(m->t, calls[next].start) != window_at(m->t, calls[index].start));
}

static match match_call(const analysis *a, const candidate *at)
{
    const model *m = a->m;
    if (at->timed->hold != HOLD_SYNC || at->index < m->first_work || at->index > m->last_work ||
        at->index == *(const uint32_t *)at->state || ends_the_recording(m, at->index))
        return (match){0};
    bool more_to_do =
        at->index < a->last_kernel || (at->previous && at->latest_async > at->previous);
    bool covers_work = at->timed->facts & FACT_AMID_WORK || at->previous;
    return (match){.offends = true,
                   .qualifies = more_to_do && covers_work,
                   .held = time_in_call(at->c),
                   .edits = EDIT_NO_WAIT};
}

static const char *remedy(const analysis *a, finding *f, uint32_t awaited)
{
    const call *c = &a->t->calls.items[f->worst];
    f->action = "not waiting here";
    if (made_by(a->m, f->worst, "Thrust"))
        return "Thrust waits for its stream after each algorithm. Call it with "
               "thrust::cuda::par_nosync.on(stream), and wait once where the host needs the "
               "result.";
    if (c->kind == CALL_EVENT_SYNC || c->kind == CALL_EVENT_QUERY)
        return "To order GPU work after the event, use cudaStreamWaitEvent, which leaves the host "
               "free, or reuse streams so that the dependent work goes into the same one. Wait on "
               "the host only where it reads a result.";
    if (awaited && a->t->ops.items[awaited].kind == OP_DOWNLOAD)
        return "Issue the next work first, and wait only where the host reads this download, such "
               "as "
               "one lap later. If the next work depends on the value, decide that on the GPU.";
    return "Drop the wait, or move it to where the host needs the result. Work in one stream is "
           "ordered already; between streams, use cudaEventRecord and cudaStreamWaitEvent.";
}

static void describe(const analysis *a, finding *f)
{
    const call *c = &a->t->calls.items[f->worst];
    uint32_t awaited = awaited_op(a->m, f->worst);
    relate(f, "waited-for", a->t->ops.items[awaited].call);
    phrase effect = phrase_of("It waited %s for %s.", duration_text(time_in_call(c)).text,
                              op_phrase(a->t, awaited).text);
    if (!awaited)
        effect =
            phrase_of("In this run it found the work done, and would wait as soon as it is not.");
    bool polls = c->kind == CALL_EVENT_QUERY || c->kind == CALL_STREAM_QUERY;
    f->message = format_string("%s%s halts the host, and not only a stream. %s%s%s",
                               polls ? "Polling " : "", api_name(a->t, f->worst),
                               polls ? "The loop lasted until the work was done." : effect.text,
                               held_up_sentence(a, f).text, library_sentence(a, f).text);
    f->fix = copy_string(remedy(a, f, awaited));
}

const rule host_wait_rule = {.name = "host-wait",
                             .grouping = BY_SITE,
                             .claims = true,
                             .needs_gpu_times = true,
                             .prepare = find_end_of_warm_up,
                             .match = match_call,
                             .describe = describe};
