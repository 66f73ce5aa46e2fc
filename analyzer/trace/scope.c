#include "trace/scope.h"

#include "common/search.h"
#include "common/text.h"

#include <fnmatch.h>
#include <string.h>

enum { MOST_NAMED_RANGES = 4 };

/* The last of the sorted spans that starts by then, from 1; or 0. */
static size_t last_started(const time_span *spans, size_t count, nanos time)
{
    return FIRST_NOT(at, 0, count, spans[at].start <= time);
}

uint32_t window_at(const trace *t, nanos time)
{
    if (t->windows.count == 1)
        return 1;
    size_t found = last_started(t->windows.items + 1, t->windows.count - 1, time);
    return found && time <= t->windows.items[found].end ? (uint32_t)found : 0;
}

/* By time and in any thread, since a framework does a range's work in threads of its own. */
static size_t keep_range(trace *t, const char *glob)
{
    bool *named = NEW_ARRAY(bool, t->range_names.count);
    EACH_ROW (name, t->range_names)
        named[name] = !strcmp(glob, t->range_names.items[name]) ||
                      !fnmatch(glob, t->range_names.items[name], 0);
    VECTOR(time_span) spans = {0};
    EACH (r, t->ranges)
        if (named[r->name])
            PUSH(spans, (time_span){r->start, r->end});
    SORT(spans, by_span_start);
    for (size_t i = 1; i < spans.count; i++)
        spans.items[i].end = MAX(spans.items[i].end, spans.items[i - 1].end);
    EACH_ROW (index, t->calls) {
        call *c = &t->calls.items[index];
        size_t found = last_started(spans.items, spans.count, c->start);
        if (!spans.items || !found || c->start > spans.items[found - 1].end)
            c->flags |= CALL_LEFT_OUT;
    }
    free(spans.items);
    free(named);
    return spans.count;
}

static void add_to_scope(trace *t, char *part)
{
    char *joined = format_string("%s%s%s", t->scope ? t->scope : "", t->scope ? ", " : "", part);
    free(t->scope);
    free(part);
    t->scope = joined;
}

void apply_scope(trace *t, const scope_request *request)
{
    EACH_ROW (index, t->calls) {
        call *c = &t->calls.items[index];
        if (!window_at(t, c->start) || c->start < request->from ||
            (request->to && c->start > request->to))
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
    if (!t->scope && !request->whole)
        keep_steady_state(t);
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
    /* A helper thread has no ranges of its own, and works for the first thread. */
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
