#include "trace/scope.h"

#include "common/search.h"
#include "common/text.h"
#include "trace/abridgement.h"
#include "trace/steps.h"

#include <fnmatch.h>
#include <string.h>

/* Only the innermost ranges are named, so that the label fits on a line. */
enum { MOST_NAMED_RANGES = 4 };

enum {
    /* Steps with fewer calls that issue work are too little to stand for the program. */
    FEWEST_STEADY_CALLS = 24,
    /* If the main loop makes less of the calls, leaving out the rest would hide too much... */
    LEAST_STEADY_PERCENT = 50,
    /* ...unless the rest hardly computes, like the loading of a large model's weights. */
    LEAST_STEADY_KERNEL_PERCENT = 90,
    /* Start-up of under a twentieth of the steps' time hardly moves a figure, and is not worth a
     * line in the report. */
    NEGLIGIBLE_FRACTION = 20
};

/* The last of the sorted spans that starts by then, from 1; or 0. */
static size_t last_started(const time_span *spans, size_t count, nanos time)
{
    return FIRST_NOT(at, 0, count, spans[at].start <= time);
}

uint32_t window_at(const trace *t, nanos time)
{
    uint32_t loaded = passage_at(t, time);
    if (t->windows.count == 1 || !loaded)
        return loaded;
    size_t found = last_started(t->windows.items + 1, t->windows.count - 1, time);
    return found && time <= t->windows.items[found].end ? (uint32_t)found + loaded - 1 : 0;
}

bool is_range_named(const char *glob, const char *name)
{
    return !strcmp(glob, name) || !fnmatch(glob, name, 0);
}

void merge_ranges(time_span *spans, size_t count)
{
    if (count)
        qsort(spans, count, sizeof *spans, by_span_start);
    for (size_t i = 1; i < count; i++)
        spans[i].end = MAX(spans[i].end, spans[i - 1].end);
}

bool is_in_ranges(const time_span *spans, size_t count, nanos time)
{
    size_t found = last_started(spans, count, time);
    return spans && found && time <= spans[found - 1].end;
}

/* Keeps the calls that any thread made during a range of that name, since a framework does a
 * range's work in threads of its own. Returns the number of such ranges. */
static size_t keep_range(trace *t, const char *glob)
{
    bool *named = NEW_ARRAY(bool, t->range_names.count);
    EACH_ROW (name, t->range_names)
        named[name] = is_range_named(glob, t->range_names.items[name]);
    VECTOR(time_span) spans = {0};
    EACH (r, t->ranges)
        if (named[r->name])
            PUSH(spans, (time_span){r->start, r->end});
    merge_ranges(spans.items, spans.count);
    EACH_ROW (index, t->calls) {
        call *c = &t->calls.items[index];
        if (!is_in_ranges(spans.items, spans.count, c->start))
            c->flags |= CALL_LEFT_OUT;
    }
    free(spans.items);
    free(named);
    return is_abridged(t) ? t->abridged.matching_ranges : spans.count;
}

static void add_to_scope(trace *t, char *part)
{
    char *joined = format_string("%s%s%s", t->scope ? t->scope : "", t->scope ? ", " : "", part);
    free(t->scope);
    free(part);
    t->scope = joined;
}

static bool runs_python(const trace *t)
{
    EACH (f, t->frames)
        if (f->python)
            return true;
    return t->from_framework;
}

/* A framework spends its first seconds importing, compiling, tuning and loading, which would
 * outweigh the main loop of a short run. */
static void keep_steady_state(trace *t, loop_share share)
{
    time_span all = {NO_TIME, NO_TIME};
    time_span steady = all;
    size_t work = 0, in_steps = 0;
    EACH_ROW (index, t->calls) {
        const call *c = &t->calls.items[index];
        if (!issues_work(c) || c->flags & CALL_LEFT_OUT)
            continue;
        all = (time_span){work++ ? all.start : c->start, c->end};
        if (is_in_steps(t, index))
            steady = (time_span){in_steps++ ? steady.start : c->start, c->end};
    }
    if (in_steps < FEWEST_STEADY_CALLS ||
        (share.calls < LEAST_STEADY_PERCENT && share.kernel_time < LEAST_STEADY_KERNEL_PERCENT))
        return;
    nanos before = steady.start - all.start;
    nanos after = all.end - steady.end;
    if (before + after <= (steady.end - steady.start) / NEGLIGIBLE_FRACTION)
        return;
    for (uint32_t index = 0; index < t->calls.count; index++)
        t->calls.items[index].flags |= is_in_steps(t, index) ? 0 : CALL_LEFT_OUT;
    t->scope_is_automatic = true;
    t->scope = format_string(
        "the steady state, without %s of start-up and warm-up%s%s; --whole includes them",
        duration_text(before).text, after > 0 ? " and the last " : "",
        after > 0 ? duration_text(after).text : "");
}

void apply_scope(trace *t, const scope_request *request)
{
    EACH_ROW (index, t->calls) {
        call *c = &t->calls.items[index];
        if (!window_at(t, c->start) || !is_in_requested_time(request, c->start))
            c->flags |= CALL_LEFT_OUT;
    }
    /* Work that has no call cannot be placed in a range. */
    t->calls.items[0].flags |= request->range || request->from || request->to ? CALL_LEFT_OUT : 0;
    if (request->range) {
        t->matching_ranges = keep_range(t, request->range);
        add_to_scope(t, format_string("the %zu NVTX range%s named %s", t->matching_ranges,
                                      t->matching_ranges == 1 ? "" : "s", request->range));
    }
    if (request->from || request->to)
        add_to_scope(t, format_string("from %s to %s", duration_text(request->from).text,
                                      request->to ? duration_text(request->to).text : "the end"));
    loop_share share = find_steps(t);
    if (!t->scope && !request->whole && runs_python(t))
        keep_steady_state(t, share);
}

static int by_thread_then_start(const void *left, const void *right)
{
    const nvtx_range *a = left;
    const nvtx_range *b = right;
    if (a->thread != b->thread)
        return COMPARE(a->thread, b->thread);
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->end, a->end);
}

static uint32_t enclosing(const trace *t, uint32_t from, nanos time)
{
    while (from && t->ranges.items[from].end < time)
        from = t->ranges.items[from].parent;
    return from;
}

void nest_ranges(trace *t)
{
    qsort(t->ranges.items + 1, t->ranges.count - 1, sizeof(nvtx_range), by_thread_then_start);
    for (uint32_t index = 2; index < t->ranges.count; index++) {
        nvtx_range *r = &t->ranges.items[index];
        r->parent = r[-1].thread == r->thread ? enclosing(t, index - 1, r->start) : 0;
    }
}

static uint32_t innermost_range(const trace *t, uint32_t thread, nanos time)
{
    const nvtx_range probe = {.thread = thread, .start = time, .end = NO_TIME};
    size_t low =
        FIRST_NOT(at, 1, t->ranges.count, by_thread_then_start(&t->ranges.items[at], &probe) <= 0);
    return t->ranges.items[low - 1].thread == thread ? enclosing(t, (uint32_t)low - 1, time) : 0;
}

char *ranges_at(const trace *t, uint32_t thread, nanos time)
{
    /* If the thread is in no range, try those that belong to no thread (0), and then those of the
     * first thread (1), for which a framework's worker threads work. */
    const uint32_t threads[] = {thread, 0, 1};
    uint32_t at = 0;
    for (size_t i = 0; !at && i < COUNT_OF(threads); i++)
        at = innermost_range(t, threads[i], time);
    char *path = NULL;
    for (int named = 0; at && named < MOST_NAMED_RANGES; named++) {
        char *longer = format_string("%s%s%s", t->range_names.items[t->ranges.items[at].name],
                                     path ? " / " : "", path ? path : "");
        free(path);
        path = longer;
        at = enclosing(t, t->ranges.items[at].parent, time);
    }
    return path;
}
