/* Which bars a scene shows one by one: the findings' chains and their surroundings, the typical
 * step and the slowest ones. */
#include "formats/html/scene.h"

#include "trace/steps.h"

/* A finding also gets detail at so many calls spread over the run, to show that it repeats. */
enum { OTHER_OCCURRENCES = 4 };
/* Each of these gets at most an eighth of the bars: NVTX ranges, the surroundings of the worst
 * calls, those of the other occurrences, and the slowest steps. The rest goes to the place at which
 * the page opens. */
enum { SHARES = 8 };
/* Ranges are kept in rounds of falling length, from about that of an epoch, which saves a sort. */
#define FIRST_RANGE_LENGTH MILLISECONDS(10000)
enum { RANGE_LENGTH_STEP = 4 };

static void keep(scene *s, uint32_t bar)
{
    if (!bar || s->numbers[bar])
        return;
    s->numbers[bar] = 1;
    s->kept += 1 + (bar < s->m->t->calls.count ? samples_before(s->m, bar).count : 0);
}

/* With the bars that say why it started when it did. */
static void keep_op(scene *s, uint32_t op)
{
    const model *m = s->m;
    keep(s, bar_of_op(m->t, op));
    keep(s, m->t->ops.items[op].call);
    keep(s, bar_of_op(m->t, m->timing.ops[op].cause));
    keep(s, m->timing.ops[op].through);
}

/* Spreads out from a moment, on the host and on the GPU at one pace, until `more` bars have been
 * added. */
static void keep_around(scene *s, nanos time, size_t more)
{
    const trace *t = s->m->t;
    const index_list *ops = &s->m->gpu.by_start;
    size_t enough = s->kept + more;
    size_t next_call = FIRST_NOT(at, 1, t->calls.count, t->calls.items[at].start < time);
    size_t next_op = ops_started_before(s->m, time);
    size_t first_call = next_call, first_op = next_op;
    while (s->kept < enough) {
        nanos distances[] = {
            next_call < t->calls.count ? t->calls.items[next_call].start - time : INT64_MAX,
            first_call > 1 ? time - t->calls.items[first_call - 1].end : INT64_MAX,
            next_op < ops->count ? t->ops.items[ops->items[next_op]].start - time : INT64_MAX,
            first_op ? time - t->ops.items[ops->items[first_op - 1]].end : INT64_MAX};
        nanos least = MIN(MIN(distances[0], distances[1]), MIN(distances[2], distances[3]));
        if (least == INT64_MAX)
            return;
        if (least == distances[0])
            keep(s, (uint32_t)next_call++);
        else if (least == distances[1])
            keep(s, (uint32_t)--first_call);
        else
            keep_op(s, ops->items[least == distances[2] ? next_op++ : --first_op]);
    }
}

static void keep_around_call(scene *s, uint32_t index, size_t more)
{
    keep_around(s, s->m->t->calls.items[index].start, more / 2);
    keep_around(s, reached_at(s->m->t, index), more / 2);
}

static void keep_around_step(scene *s, uint32_t index, size_t more)
{
    time_span step = s->m->t->step_times.items[index];
    keep_around(s, step.start + (step.end - step.start) / 2, more);
}

static void keep_ranges_during(scene *s, time_span span, size_t enough)
{
    const trace *t = s->m->t;
    for (size_t i = 1; i < t->ranges.count && s->kept < enough; i++)
        if (t->ranges.items[i].start <= span.end && span.start <= t->ranges.items[i].end)
            keep(s, bar_of_range(t, i));
}

/* Those of the findings' worst calls first, then those of the typical step, then the longest. */
static void keep_ranges(scene *s, size_t most)
{
    const trace *t = s->m->t;
    size_t enough = s->kept + most;
    EACH (index, s->featured) {
        nanos time = t->calls.items[finding_cause(scene_finding(s, *index))->call].start;
        keep_ranges_during(s, (time_span){time, time}, enough);
    }
    if (s->steps.listed.count)
        keep_ranges_during(s, t->step_times.items[s->steps.typical], enough);
    for (nanos shortest = FIRST_RANGE_LENGTH; shortest; shortest /= RANGE_LENGTH_STEP)
        for (size_t i = 1; i < t->ranges.count && s->kept < enough; i++)
            if (t->ranges.items[i].end - t->ranges.items[i].start >= shortest)
                keep(s, bar_of_range(t, i));
}

static void keep_chain(scene *s, const finding_result *f, uint32_t index)
{
    const trace *t = s->m->t;
    chain links = scene_chain(s->m, f, index);
    EACH (link, links) {
        keep(s, link->bar);
        if (link->bar > t->calls.count)
            keep_op(s, link->bar - (uint32_t)t->calls.count);
    }
    free(links.items);
}

static void keep_around_finding(scene *s, const finding_result *f, size_t share)
{
    keep_chain(s, f, finding_cause(f)->call);
    keep_chain(s, f, scene_typical_call(s, f));
    keep_around_call(s, finding_cause(f)->call, share);
    const index_list *calls = live_process_calls(s->live, f);
    for (size_t i = 0; calls->count && i < OTHER_OCCURRENCES; i++)
        keep_around_call(s, calls->items[calls->count * i / OTHER_OCCURRENCES],
                         share / OTHER_OCCURRENCES);
}

static void keep_some(scene *s, size_t most)
{
    size_t share = most / SHARES;
    keep_ranges(s, share);
    EACH (index, s->featured)
        keep_around_finding(s, scene_finding(s, *index), share / s->featured.count);
    EACH (index, s->steps.slowest)
        keep_around_step(s, *index, share / s->steps.slowest.count);
    size_t rest = most - MIN(most, s->kept);
    if (s->steps.listed.count)
        keep_around_step(s, s->steps.typical, rest);
    else if (s->featured.count)
        keep_around_call(s, finding_cause(scene_finding(s, s->featured.items[0]))->call, rest);
    else
        keep_around(s, s->m->span.start, rest);
}

void scene_choose_detail(scene *s, size_t most)
{
    const trace *t = s->m->t;
    if (bar_count(t) + t->samples.count <= most) {
        EACH_ROW (index, t->calls)
            keep(s, index);
        EACH_ROW (op, t->ops)
            keep(s, bar_of_op(t, op));
        EACH_ROW (range, t->ranges)
            keep(s, bar_of_range(t, range));
    } else {
        keep_some(s, most);
    }
    uint32_t number = 0;
    for (size_t bar = 0; bar < bar_count(t); bar++)
        s->numbers[bar] = s->numbers[bar] ? ++number : 0;
}
