/* The steps that the page shows side by side, and where each lies in a prediction. */
#include "formats/html/scene.h"

#include "rules/significance.h"
#include "trace/steps.h"

/* So many of the slowest steps get detail. */
enum { SLOWEST_STEPS = 4 };
/* A fix can make steps run beside each other, and then only several of them can be compared. */
enum { STEPS_AFTER_TYPICAL = 8 };

typedef struct {
    nanos time;
    uint32_t index;
} timed_step;

typedef VECTOR(timed_step) step_list;

static int slowest_first(const void *left, const void *right)
{
    const timed_step *a = left;
    const timed_step *b = right;
    return a->time != b->time ? COMPARE(b->time, a->time) : COMPARE(a->index, b->index);
}

/* Leaves out those in which a part of a long trace is not loaded. */
static step_list list_steps(const trace *t)
{
    step_list steps = {0};
    for (uint32_t i = 0; i < t->step_times.count; i++) {
        time_span step = t->step_times.items[i];
        uint32_t next = MIN(t->steps.items[i + 1], (uint32_t)t->calls.count - 1);
        if (!has_gap_between(t, t->steps.items[i], next))
            PUSH(steps, (timed_step){step.end - step.start, i});
    }
    return steps;
}

/* The step that holds the preferred moment if it is typical. Else the one nearest to the median,
 * and of several such the one nearest to the middle of the run. */
static uint32_t find_typical(const trace *t, const step_list *steps, nanos preferred)
{
    nanos median = median_step_time(t);
    int64_t middle = (int64_t)t->step_times.count / 2;
    const timed_step *best = steps->items;
    EACH (step, *steps) {
        time_span span = t->step_times.items[step->index];
        nanos off = llabs(step->time - median);
        if (span.start <= preferred && preferred < span.end && off <= significant_part(median))
            return step->index;
        nanos nearer = llabs(best->time - median) - off;
        if (nearer > 0 || (!nearer && llabs(step->index - middle) < llabs(best->index - middle)))
            best = step;
    }
    return best->index;
}

/* A finding's words are about its worst call, so the page had best open there. */
static nanos preferred_moment(const scene *s)
{
    if (!s->featured.count)
        return NO_TIME;
    const finding_result *f = scene_finding(s, s->featured.items[0]);
    return moment_of_call(s->m, f, finding_cause(f)->call);
}

step_choice scene_choose_steps(const scene *s, size_t most)
{
    const trace *t = s->m->t;
    step_list whole = list_steps(t);
    timed_step *steps = whole.items;
    size_t count = whole.count;
    if (!steps)
        return (step_choice){0};
    step_choice choice = {.typical = find_typical(t, &whole, preferred_moment(s))};
    bool *is_listed = NEW_ARRAY(bool, t->step_times.count);
    EACH (step, whole)
        is_listed[step->index] =
            step->index >= choice.typical && step->index - choice.typical < STEPS_AFTER_TYPICAL;

    /* Where there are too many, the slowest and the median step stand for their neighbours. */
    size_t groups = count <= most ? count : MAX(1, most / 2);
    for (size_t group = 0; group < groups; group++) {
        timed_step *first = steps + count * group / groups;
        size_t size = count * (group + 1) / groups - count * group / groups;
        qsort(first, size, sizeof *steps, slowest_first);
        is_listed[first->index] = is_listed[first[size / 2].index] = true;
    }
    qsort(steps, count, sizeof *steps, slowest_first);
    for (size_t i = 0; i < MIN(count, SLOWEST_STEPS); i++) {
        PUSH(choice.slowest, steps[i].index);
        is_listed[steps[i].index] = true;
    }
    for (uint32_t i = 0; i < t->step_times.count; i++)
        if (is_listed[i])
            PUSH(choice.listed, i);
    free(is_listed);
    free(steps);
    return choice;
}

/* Steps go by the GPU's progress, so a moment moves with the nearest start or end of its work. */
static nanos moved_moment(const model *m, const replay *fixed, nanos time)
{
    const index_list *ops = &m->gpu.by_start;
    if (!fixed || !ops->count)
        return time;
    size_t at = ops_started_before(m, time);
    uint32_t next = ops->items[MIN(at, ops->count - 1)];
    uint32_t last = ops->items[at ? at - 1 : 0];
    nanos since_next = time - op_times(m, NULL, next).start;
    nanos since_last = time - op_times(m, NULL, last).end;
    bool by_next = llabs(since_next) <= llabs(since_last);
    nanos moved = by_next ? op_times(m, fixed, next).start : op_times(m, fixed, last).end;
    return moved == NO_TIME ? time : moved + (by_next ? since_next : since_last);
}

json_t *scene_step_times(const scene *s, const replay *fixed)
{
    json_t *times = json_array();
    EACH (index, s->steps.listed) {
        time_span step = s->m->t->step_times.items[*index];
        nanos start = moved_moment(s->m, fixed, step.start);
        nanos length = moved_moment(s->m, fixed, step.end) - start;
        APPEND(times, start, length);
    }
    return times;
}
