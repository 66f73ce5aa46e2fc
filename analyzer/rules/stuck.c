#include "rules/hangs.h"
#include "rules/sentences.h"

#include <string.h>

/* Few kernels, compilations or allocations take longer. */
#define SURELY_STUCK_AFTER MILLISECONDS(60000)
/* A healthy queue of work often keeps its records back for a few seconds. */
#define LONG_QUEUE MILLISECONDS(5000)
/* Work may take this many times as long as before, as when it shares the GPU. */
enum { SLOWDOWN_ALLOWED = 2 };
/* A sentence that names more cannot be read. */
enum { MOST_NAMED = 4, MOST_THREADS_NAMED = 32 };
/* A stream's first unfinished work and the next show where it stands, and leave room for others. */
enum { MOST_NAMED_PER_STREAM = 2 };

static nanos open_for(const trace *t, const call *c)
{
    return MAX(0, t->end_ns - c->start);
}

/* If its thread made another call, it did return, and the record of that was dropped. */
static match match_call(const survey *run, const candidate *at)
{
    nanos open = open_for(run->t, at->c);
    bool stuck = !at->c->returned && open >= STUCK_AFTER && !next_call(run->m, at->index);
    return (match){.offends = stuck, .qualifies = stuck, .held = open};
}

static bool is_progressing(const hang *h)
{
    return (h->quiet - STUCK_AFTER) / SLOWDOWN_ALLOWED < h->expected || h->quiet < STUCK_AFTER;
}

/* Why the call may not be stuck after all, as a sentence with a leading space; or NULL. */
static const char *reason_to_doubt(const trace *t, const call *c, const hang *h)
{
    if (is_progressing(h))
        return " Its work was still ending, or had taken about that long before.";
    if (t->dropped_calls || (t->cupti && !strcmp(t->cupti, "taken") && t->kernel_count))
        return " Records were lost, and its return may be among them.";
    if (h->quiet >= SURELY_STUCK_AFTER || h->cause == HANG_HOST_FUNCTION)
        return NULL;
    if (h->may_progress_unseen)
        return " That work may only be long: CUPTI keeps records back while a stream is busy.";
    if (!h->pending.count && !h->cause && !is_explicit_wait(c))
        return " It may only be slow.";
    return NULL;
}

static void decide(const survey *run, finding *f)
{
    const trace *t = run->t;
    if (t->state && !strcmp(t->state, "closed"))
        return;
    hang h = hang_explain(run->m, f->example);
    bool is_ordinary = h.may_progress_unseen && !h.cause && h.quiet < LONG_QUEUE;
    f->fault = is_progressing(&h) || is_ordinary                     ? FAULT_UNLIKELY
               : reason_to_doubt(t, &t->calls.items[f->example], &h) ? FAULT_POSSIBLE
                                                                     : FAULT_LIKELY;
    /* A long kernel that has not run before cannot be told from one that never ends. */
    if (!h.cause && h.pending.count && h.quiet < SURELY_STUCK_AFTER)
        f->confidence = CONFIDENCE_INFERRED;
    hang_free(&h);
}

static phrase placed_phrase(const survey *run, uint32_t index)
{
    bool works = issues_work(&run->t->calls.items[index]);
    return phrase_of("%s (%s)", works ? work_phrase(run->t, index).text : api_name(run->t, index),
                     place_phrase(run->m, index).text);
}

/* The oldest unfinished work of each stream, since the rest waits behind it. Two of them, because
 * a running kernel also keeps back the record of the one before. */
static phrase pending_sentence(const survey *run, const hang *h, wording *w)
{
    if (!h->pending.count)
        return phrase_of(" No GPU work that it waits for is outstanding.");
    uint32_t *behind = NEW_ARRAY(uint32_t, run->t->streams.count);
    phrase list = {0};
    size_t named = 0;
    EACH (index, h->pending) {
        if (behind[run->t->calls.items[*index].stream]++ >= MOST_NAMED_PER_STREAM ||
            named++ >= MOST_NAMED)
            continue;
        add_related_call(w, ROLE_WAITED_FOR, *index);
        list = phrase_of("%s%s%s", list.text, list.text[0] ? ", " : "",
                         placed_phrase(run, *index).text);
    }
    free(behind);
    return phrase_of(" It can be waiting for %zu operation%s not known to have finished, first %s.",
                     h->pending.count, h->pending.count == 1 ? "" : "s", list.text);
}

static phrase cause_sentence(const survey *run, const finding *f, const hang *h, wording *w)
{
    const trace *t = run->t;
    if (!h->cause)
        return pending_sentence(run, h, w);
    add_related_call(w, ROLE_WAITED_FOR, h->blocker);
    add_related_call(w, ROLE_WAITED_FOR, h->culprit == f->example ? 0 : h->culprit);
    phrase culprit = placed_phrase(run, h->culprit);
    if (h->cause == HANG_HOST_FUNCTION)
        return phrase_of(" It waits for %s, which began %s earlier and has not returned.",
                         culprit.text, duration_text(t->end_ns - t->host_function_since).text);
    if (h->cause == HANG_VALUE)
        return phrase_of(" Its work stands behind %s, which waits for a value or a semaphore.",
                         culprit.text);
    phrase blocker = placed_phrase(run, h->blocker);
    if (h->cause == HANG_NO_ROOM)
        return phrase_of(" The launch of %s is cooperative, so it starts only when the SMs have "
                         "room for all of its blocks at once. That room may be held by %s, which "
                         "is not known to have finished.",
                         culprit.text, blocker.text);
    if (t->calls.items[h->culprit].kind == CALL_MODULE_LOAD)
        return phrase_of(" Loading code waits for all earlier work, and %s is not known to have "
                         "finished.",
                         blocker.text);
    return phrase_of(" The launch of %s is that kernel's first. Unless it was loaded beforehand, "
                     "its lazy load waits for all earlier work, and %s is not known to have "
                     "finished.",
                     culprit.text, blocker.text);
}

static const char *remedy(const call *c, const hang *h)
{
    static const char *const by_cause[] = {
        [HANG_HOST_FUNCTION] = "See what the host function waits for. It must not call CUDA, nor "
                               "need a lock or a signal from a thread that waits for its stream.",
        [HANG_NO_ROOM] = "If the earlier kernel cannot end until the cooperative one runs, launch "
                         "the cooperative one first, or with few enough blocks that both fit.",
        [HANG_LAZY_LOAD] = "If the earlier work cannot end until this kernel runs, load it first: "
                           "a warm-up, or CUDA_MODULE_LOADING=EAGER.",
        [HANG_VALUE] = "Find who should write that value or signal that semaphore, and make sure "
                       "that it does not wait for this stream."};
    if (h->cause)
        return by_cause[h->cause];
    if (!h->pending.count)
        return "Look at the thread's stack in a debugger: it may wait for a lock, the driver or "
               "another process.";
    if (c->flags & HAZARD_DRAINS_DEVICE)
        return "This call waits for the whole device. If that work cannot end until the host goes "
               "on, make the call before or after it, or use cudaFreeAsync.";
    return "Unless that work is meant to take this long, find what it is waiting for.";
}

static phrase other_threads_phrase(const trace *t, const finding *f)
{
    phrase list = {0};
    size_t named = 0;
    EACH (index, f->calls)
        if (*index != f->example && named++ < MOST_THREADS_NAMED)
            list = phrase_of("%s%s%lld", list.text, list.text[0] ? ", " : "",
                             (long long)t->threads.items[t->calls.items[*index].thread]);
    if (f->calls.count == 1)
        return list;
    return phrase_of(", and %s %s%s %s at the same line", named > 1 ? "threads" : "thread",
                     list.text, named > MOST_THREADS_NAMED ? " and more" : "",
                     named > 1 ? "were" : "was");
}

static void word(const survey *run, const finding *f, wording *w)
{
    const trace *t = run->t;
    const call *c = &t->calls.items[f->example];
    hang h = hang_explain(run->m, f->example);
    const char *doubt = reason_to_doubt(t, c, &h);
    if (is_progressing(&h))
        h.cause = HANG_UNEXPLAINED;
    w->action = f->fault == FAULT_LIKELY ? "this call has not returned"
                                         : "this call was under way when the trace ended";
    w->message = format_string("Thread %lld had been in %s for %s when the trace ended%s.%s%s",
                               (long long)t->threads.items[c->thread], api_name(t, f->example),
                               duration_text(open_for(t, c)).text, other_threads_phrase(t, f).text,
                               cause_sentence(run, f, &h, w).text, doubt ? doubt : "");
    w->fix = copy_string(remedy(c, &h));
    hang_free(&h);
}

const rule stuck_rule = {.name = "stuck",
                         .grouping = BY_SITE,
                         .depends_on_timing = TIMING_FOR_NOTES,
                         .purpose = RULE_FINDS_FAULT,
                         .match = match_call,
                         .decide = decide,
                         .word = word};
