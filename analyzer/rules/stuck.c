#include "rules/phrases.h"

#include <string.h>

/* Any trace of a live process catches some call half-way. */
#define STUCK_AFTER MILLISECONDS(500)
enum { MOST_NAMED = 4, MOST_THREADS_NAMED = 32 };

static nanos open_for(const trace *t, const call *c)
{
    return MAX(0, t->end_ns - c->start);
}

static match match_call(const analysis *a, const candidate *at)
{
    return (match){
        .offends = !at->c->returned, .qualifies = !at->c->returned, .held = open_for(a->t, at->c)};
}

static bool may_be_running(const model *m, uint32_t index, uint32_t waiter)
{
    const call *c = &m->t->calls.items[index];
    return index != waiter && issues_work(c) && c->returned && !c->op_count &&
           !m->calls[index].settled_by &&
           (c->context == m->t->calls.items[waiter].context || !m->t->calls.items[waiter].context);
}

/* A wait for a stream or event covers only what leads to it, unless a kernel's first launch is
 * among that: its load is a fence, and leaves no record while anything runs. Returns the call up to
 * which everything is covered. */
static uint32_t mark_awaited(const model *m, uint32_t waiter, bool *awaited)
{
    const trace *t = m->t;
    const graph *g = &m->graph;
    const call *c = &t->calls.items[waiter];
    if (c->kind != CALL_STREAM_SYNC && c->kind != CALL_EVENT_SYNC)
        return waiter;
    bool *reached = NEW_ARRAY(bool, g->nodes.count);
    reached[g->wait_node[waiter]] = true;
    for (uint32_t index = g->wait_node[waiter]; index; index--) {
        if (!reached[index])
            continue;
        awaited[g->nodes.items[index].call] = true;
        EACH_EDGE (e, g, index)
            reached[e->source] = true;
    }
    free(reached);
    uint32_t fence = 0;
    bool *launched = NEW_ARRAY(bool, t->functions.count);
    for (uint32_t index = 1; index < waiter; index++) {
        uint32_t function = t->calls.items[index].function;
        fence =
            function && !launched[function] && awaited[index] && may_be_running(m, index, waiter)
                ? index
                : fence;
        launched[function] = true;
    }
    free(launched);
    return fence;
}

/* The oldest unfinished work of each stream, since the rest waits behind it. Two of them, because
 * a running kernel also keeps back the record of the one before. */
static phrase blockers_sentence(const analysis *a, finding *f)
{
    const trace *t = a->t;
    bool *awaited = NEW_ARRAY(bool, t->calls.count);
    uint32_t *behind = NEW_ARRAY(uint32_t, t->streams.count);
    uint32_t covered_until = mark_awaited(a->m, f->worst, awaited);
    phrase list = {0};
    size_t streams = 0;
    size_t unfinished = 0;
    bool behind_load = false;
    for (uint32_t index = 1; index < f->worst; index++) {
        if (!may_be_running(a->m, index, f->worst) || (!awaited[index] && index > covered_until))
            continue;
        unfinished++;
        behind_load |= !awaited[index] && covered_until != f->worst;
        if (behind[t->calls.items[index].stream]++ >= 2 || streams++ >= MOST_NAMED)
            continue;
        relate(f, "waited-for", index);
        list = phrase_of("%s%s%s (%s)", list.text, list.text[0] ? ", " : "",
                         work_phrase(t, index).text, place_phrase(a->m, index).text);
    }
    free(behind);
    free(awaited);
    if (!unfinished)
        return phrase_of(" No GPU work of this process is outstanding, so it waits for a lock, the "
                         "driver or another process.");
    return phrase_of(
        " It can be waiting for %zu operation%s not known to have finished, first %s.%s",
        unfinished, unfinished == 1 ? "" : "s", list.text,
        behind_load
            ? " Its stream has a kernel's first launch, whose lazy load waits for all earlier work."
            : "");
}

static const char *remedy(const call *c)
{
    if (c->flags & HAZARD_DRAINS_DEVICE)
        return "This call waits for the whole device. If that work cannot end until the host goes "
               "on, make the call before or after it, or use cudaFreeAsync.";
    if (c->kind == CALL_LAUNCH || c->kind == CALL_MODULE_LOAD)
        return "Loading a kernel waits for the work that is running. If that work cannot end until "
               "this one runs, load it first: a warm-up, or CUDA_MODULE_LOADING=EAGER.";
    return "Find what that work is waiting for. If it is a kernel that has not run before, a lazy "
           "load may be holding it: set CUDA_MODULE_LOADING=EAGER.";
}

static phrase companions_phrase(const trace *t, const finding *f)
{
    phrase list = {0};
    size_t named = 0;
    EACH (index, f->calls)
        if (*index != f->worst && named++ < MOST_THREADS_NAMED)
            list = phrase_of("%s%s%lld", list.text, list.text[0] ? ", " : "",
                             (long long)t->threads.items[t->calls.items[*index].thread]);
    if (f->calls.count == 1)
        return list;
    return phrase_of(", and %s %s%s %s at the same line", named > 1 ? "threads" : "thread",
                     list.text, named > MOST_THREADS_NAMED ? " and more" : "",
                     named > 1 ? "were" : "was");
}

static void describe(const analysis *a, finding *f)
{
    const trace *t = a->t;
    const call *c = &t->calls.items[f->worst];
    bool exited = t->state && !strcmp(t->state, "closed");
    bool stuck = !exited && open_for(t, c) >= STUCK_AFTER;
    f->severity = stuck ? SEVERITY_ERROR : SEVERITY_NOTE;
    f->always_shown = !exited;
    f->action =
        stuck ? "this call has not returned" : "this call was under way when the trace ended";
    f->message = format_string("Thread %lld had been in %s for %s when the trace ended%s.%s",
                               (long long)t->threads.items[c->thread], api_name(t, f->worst),
                               duration_text(open_for(t, c)).text, companions_phrase(t, f).text,
                               blockers_sentence(a, f).text);
    f->fix = copy_string(remedy(c));
}

const rule stuck_rule = {.name = "stuck",
                         .grouping = BY_SITE,
                         .correctness = true,
                         .match = match_call,
                         .describe = describe};
