/* A mean step and its parts. These are the three parts of the span, as model/usage.c defines them,
 * with the host's work divided by where each pause ended. */
#include "result/describe.h"

#include "base/large_array.h"
#include "common/search.h"
#include "result/text.h"
#include "rules/pauses.h"
#include "rules/significance.h"
#include "trace/calls.h"
#include "trace/steps.h"

#include <string.h>

/* A loop that launches small kernels has a pause at each line, and only the longest are of use. */
enum { MOST_NAMED_PAUSES = 5 };

typedef struct {
    time_span span;
    nanos before; /* the length of the earlier ones */
} stretch;

/* The time that the steps take, by counted_time. It has holes where a part of the run is not
 * judged. */
typedef VECTOR(stretch) stretch_list;

typedef struct {
    nanos time;
    index_list calls;
} pause_group;

static stretch_list join_steps(const trace *t)
{
    stretch_list joined = {0};
    nanos total = 0;
    EACH (each, t->step_times) {
        time_span step = {counted_time(t, each->start), counted_time(t, each->end)};
        if (joined.count && LAST(joined).span.end == step.start)
            LAST(joined).span.end = step.end;
        else
            PUSH(joined, (stretch){step, total});
        total += step.end - step.start;
    }
    return joined;
}

static nanos step_time_until(const stretch_list *steps, nanos time)
{
    size_t begun = FIRST_NOT(at, 0, steps->count, steps->items[at].span.start <= time);
    if (!begun || !steps->items)
        return 0;
    const stretch *last = &steps->items[begun - 1];
    return last->before + MIN(time, last->span.end) - last->span.start;
}

static nanos step_time_between(const stretch_list *steps, const trace *t, nanos start, nanos end)
{
    if (end <= start)
        return 0;
    return step_time_until(steps, counted_time(t, end)) -
           step_time_until(steps, counted_time(t, start));
}

static nanos gpu_work_in(const stretch_list *steps, const model *m)
{
    nanos work = 0;
    nanos reached = NO_TIME;
    EACH (op, m->gpu.by_start) {
        const operation *o = &m->t->ops.items[*op];
        if (o->kind == OP_HOST_FUNCTION)
            continue;
        nanos end = end_with_children(m, *op);
        work += step_time_between(steps, m->t, MAX(reached, o->start), end);
        reached = MAX(reached, end);
    }
    return work;
}

/* By call: the one that ends a pause before it. That is the next call of the thread that gives the
 * GPU its next work, since a thread that only polls does not end the GPU's pause. */
static uint32_t *find_pause_ends(const trace *t)
{
    uint32_t *ends = NEW_LARGE_ARRAY(uint32_t, t->calls.count);
    uint32_t *next_in_thread = NEW_ARRAY(uint32_t, t->threads.count);
    uint32_t next_work = 0;
    for (uint32_t index = (uint32_t)t->calls.count - 1; index; index--) {
        const call *c = &t->calls.items[index];
        next_in_thread[c->thread] = index;
        next_work = issues_work(c) ? index : next_work;
        ends[index] = next_work ? next_in_thread[t->calls.items[next_work].thread] : index;
    }
    free(next_in_thread);
    return ends;
}

/* `groups` goes by origin. Returns the time of all pauses. */
static nanos group_pauses(pause_group *groups, const stretch_list *steps, const model *m)
{
    const trace *t = m->t;
    uint32_t *ends = find_pause_ends(t);
    nanos total = 0;
    nanos reached = NO_TIME;
    EACH_ROW (index, t->calls) {
        const call *c = &t->calls.items[index];
        nanos idle = step_time_between(steps, t, reached, MIN(c->start, reached_at(t, index)));
        if (idle > 0) {
            pause_group *group = &groups[origin_of_call(&m->sites, t, ends[index])];
            if (!group->calls.count || LAST(group->calls) != ends[index])
                PUSH(group->calls, ends[index]);
            group->time += idle;
            total += idle;
        }
        reached = MAX(reached, c->end);
        EACH_OP (op, c)
            reached = MAX(reached, end_with_children(m, op));
    }
    free(ends);
    return total;
}

static int longest_first(const void *left, const void *right)
{
    const pause_group *a = left;
    const pause_group *b = right;
    if (a->time != b->time || !a->time)
        return COMPARE(b->time, a->time);
    return COMPARE(a->calls.items[0], b->calls.items[0]);
}

static bool is_alike(const step_part *a, const step_part *b)
{
    return a->site.file && b->site.file && !strcmp(a->site.file, b->site.file) &&
           a->site.line == b->site.line && !strcmp(a->name, b->name);
}

static void describe_parts(steps_result *steps, arena *memory, const model *m,
                           const stretch_list *stretches)
{
    nanos timed = steps->count - 1;
    size_t origins = m->sites.sites.count + m->sites.origin_count;
    pause_group *groups = NEW_ARRAY(pause_group, origins);
    steps->gpu_work = gpu_work_in(stretches, m) / timed;
    /* Work that has no call can run during a pause, and then counts as work. */
    nanos paused = MIN(group_pauses(groups, stretches, m) / timed, steps->mean - steps->gpu_work);
    qsort(groups, origins, sizeof *groups, longest_first);

    VECTOR(step_part) parts = {0};
    PUSH(parts, (step_part){.name = "GPU work", .time = steps->gpu_work});
    PUSH(parts,
         (step_part){.name = "waits and latency", .time = steps->mean - steps->gpu_work - paused});
    size_t named = 0;
    for (; named < MIN(origins, MOST_NAMED_PAUSES); named++) {
        const index_list *calls = &groups[named].calls;
        nanos time = MIN(groups[named].time / timed, paused);
        if (time <= significant_part(steps->mean))
            break;
        step_part part = {result_copy_text(memory, pause_name(m, calls).text),
                          site_describe(memory, m, ROLE_WORK, calls->items[0]), time};
        /* One line can end pauses by way of several library frames. */
        step_part *same = NULL;
        EACH (other, parts)
            same = is_alike(other, &part) ? other : same;
        if (same)
            same->time += time;
        else
            PUSH(parts, part);
        paused -= time;
    }
    if (paused)
        PUSH(parts, (step_part){.name = named ? "other host work" : "host work", .time = paused});
    KEEP_LIST(memory, steps->parts, parts);
    for (size_t i = 0; i < origins; i++)
        free(groups[i].calls.items);
    free(groups);
}

static double kernels_in_a_step(const trace *t)
{
    int64_t kernels = 0;
    EACH_ROW (op, t->ops)
        if (t->ops.items[op].kind == OP_KERNEL && is_in_steps(t, t->ops.items[op].call))
            kernels += op_weight(t, op);
    return (double)kernels / (double)counted_steps(t);
}

nanos steps_extent(const trace *t, const replay *r)
{
    time_span extent = {INT64_MAX, NO_TIME};
    EACH_ROW (op, t->ops) {
        const operation *o = &t->ops.items[op];
        if (!is_in_steps(t, o->call))
            continue;
        uint32_t index = r ? r->graph->node_of_op[op] : 0;
        extent.start = MIN(extent.start, index ? r->start[index] : o->start);
        extent.end = MAX(extent.end, index ? r->end[index] : o->end);
    }
    if (extent.end <= extent.start)
        return 0;
    return r ? replayed_time(t, r, extent) : counted_between(t, extent.start, extent.end);
}

/* The tracer's cost comes with the calls, so the span's share of it would not do for a run that has
 * much else in it. */
static void predict_untraced(steps_result *steps, const process_result *process, const model *m)
{
    const trace *t = m->t;
    double share = (double)process->untraced_span / (double)process->span;
    nanos rest = process->span - steps->mean * steps->count;
    if (!t->scope_is_automatic && rest > significant_part(process->span)) {
        edit_set *no_edits = NEW_LARGE_ARRAY(edit_set, t->calls.count);
        replay r;
        replay_gpu_times(&r, m, no_edits);
        steps->untraced_extent = steps_extent(t, &r);
        share = (double)steps->untraced_extent / (double)MAX(1, steps_extent(t, NULL));
        replay_free(&r);
        free(no_edits);
    }
    /* A replay that comes out slower than the traced run shows only the model's error. */
    steps->untraced = (nanos)((double)steps->mean * MIN(share, 1));
}

static uint32_t first_launch_in_steps(const trace *t)
{
    uint32_t index = t->steps.items[0];
    while (index + 1 < LAST(t->steps) && !launches_kernels(&t->calls.items[index]))
        index++;
    return launches_kernels(&t->calls.items[index]) ? index : t->steps.items[0];
}

void steps_describe(process_result *process, const model *m)
{
    const trace *t = m->t;
    if (!step_count(t) || known_or_zero(process->span) <= 0)
        return;
    stretch_list stretches = join_steps(t);
    int64_t count = (int64_t)counted_steps(t);
    /* The last step has no next one to end it. */
    nanos mean = step_time_until(&stretches, INT64_MAX) / (count - 1);
    process->steps = (steps_result){
        .count = count,
        .site = site_describe(&process->memory, m, ROLE_WORK, first_launch_in_steps(t)),
        .median = median_step_time(t),
        .mean = mean,
        .untraced = NO_TIME,
        .untraced_extent = NO_TIME,
        .kernels = kernels_in_a_step(t)};
    if (process->untraced_span != NO_TIME)
        predict_untraced(&process->steps, process, m);
    describe_parts(&process->steps, &process->memory, m, &stretches);
    free(stretches.items);
}
