/* Chooses the steps that a rank's course covers, and fills it in. They are the last ones, since the
 * ranks of a job end together. */
#include "result/course/builder.h"

#include "base/large_array.h"
#include "result/ranking.h"
#include "trace/abridgement.h"
#include "trace/observations.h"
#include "trace/steps.h"

enum {
    /* A course takes about 1 KiB for each stop, and those of all ranks are in memory at once. */
    MOST_STOPS = 1 << 14,
    MOST_STOPS_IN_A_JOB = 1 << 20,
    FEWEST_STOPS = 1 << 8,
    /* A step has a mark for each of its threads and streams, which are about this many. */
    MARKS_IN_A_STEP = 4,
    /* Finding the links takes about 300 bytes for each call. */
    MOST_CALLS = 1 << 19,
    /* Each takes a replay here and one of the job, and a report lists no more. */
    MOST_FIXES = 5
};

static size_t most_stops(const trace *t)
{
    int ranks = (int)MIN(MAX(1, t->rank), MOST_STOPS_IN_A_JOB);
    EACH (group, t->communicators)
        ranks = MAX(ranks, group->size);
    return (size_t)MAX(FEWEST_STOPS, MIN(MOST_STOPS, MOST_STOPS_IN_A_JOB / ranks));
}

static size_t collectives_between(const trace *t, uint32_t first, uint32_t end)
{
    size_t count = 0;
    for (uint32_t op = t->calls.items[first].first_op;
         op < t->ops.count && t->ops.items[op].call < end; op++)
        count += is_nccl_op(t, op);
    return count;
}

/* A run without steps is one step, of its last judged calls. */
static void choose_one_step(course_builder *b)
{
    const trace *t = b->t;
    uint32_t end = (uint32_t)t->calls.count;
    while (end > 1 &&
           (t->calls.items[end - 1].flags & CALL_LEFT_OUT || !t->calls.items[end - 1].op_count))
        end--;
    uint32_t first = end;
    for (size_t stops = 0; first > 1 && end - first < MOST_CALLS && stops < most_stops(t) &&
                           !(t->calls.items[first - 1].flags & CALL_LEFT_OUT) &&
                           !has_gap_between(t, first - 1, end - 1);
         first--)
        stops += collectives_between(t, first - 1, first);
    while (first < end && !t->calls.items[first].op_count)
        first++;
    PUSH(b->step_calls, first);
    PUSH(b->step_calls, end);
}

static void choose_steps(course_builder *b)
{
    const trace *t = b->t;
    const uint32_t *begins = t->steps.items;
    /* The last step has no next, whose start would say when it ended. */
    size_t end = step_count(t) - 1;
    while (end > 1 && has_gap_between(t, begins[end - 1], begins[end]))
        end--;
    size_t first = end, stops = 0;
    uint32_t window = window_at(t, t->calls.items[begins[end]].start);
    while (first && (first == end ||
                     (stops < most_stops(t) && begins[end] - begins[first - 1] < MOST_CALLS &&
                      !has_gap_between(t, begins[first - 1], begins[end]) &&
                      window_at(t, t->calls.items[begins[first - 1]].start) == window))) {
        first--;
        stops += MARKS_IN_A_STEP + collectives_between(t, begins[first], begins[first + 1]);
    }
    PUSH(b->step_calls, begins[first]);
    for (size_t step = first + 1; step <= end; step++)
        PUSH(b->step_calls, begins[step]);
}

static uint32_t add_stop(course_builder *b, nanos start, nanos end, uint32_t step)
{
    PUSH(b->stops, (course_stop){.start = start, .end = end, .step = step});
    return (uint32_t)b->stops.count;
}

static void add_stops(course_builder *b)
{
    const trace *t = b->t;
    /* By thread and by stream: the last step that has its mark, from 1. */
    uint32_t *thread_marked = NEW_ARRAY(uint32_t, t->threads.count);
    uint32_t *stream_marked = NEW_ARRAY(uint32_t, t->streams.count);
    uint32_t step = 0;
    for (uint32_t index = b->first_call; index < b->end_call; index++) {
        const call *c = &t->calls.items[index];
        step += index == b->step_calls.items[step + 1];
        if (c->op_count && thread_marked[c->thread] != step + 1) {
            b->stop_of_call[index - b->first_call] = add_stop(b, c->start, c->start, step);
            thread_marked[c->thread] = step + 1;
        }
        EACH_OP (op, c) {
            const operation *o = &t->ops.items[op];
            if (is_nccl_op(t, op) || stream_marked[o->stream] != step + 1)
                b->stop_of_op[op - b->first_op] =
                    add_stop(b, o->start, is_nccl_op(t, op) ? o->end : o->start, step);
            stream_marked[o->stream] = step + 1;
        }
    }
    free(thread_marked);
    free(stream_marked);
}

static bool shows_running(const host_sample *sample)
{
    return sample->stack && !sample->blocked;
}

/* A thread that waits for a processor gives samples without a stack. On a crowded host those are
 * most of a rank's that spins in MPI. It stands where it was, or will be, seen running, whichever
 * is nearer in time. `seen` and `next` follow along. */
static const host_sample *with_stack(sample_list taken, size_t at, const host_sample **seen,
                                     size_t *next)
{
    const host_sample *sample = &taken.items[at];
    *seen = shows_running(sample) ? sample : *seen;
    if (sample->stack || sample->blocked)
        return sample;
    while (*next < taken.count && (*next < at || !shows_running(&taken.items[*next])))
        ++*next;
    if (*next == taken.count)
        return *seen ? *seen : sample;
    const host_sample *later = &taken.items[*next];
    return *seen && sample->time - (*seen)->time < later->time - sample->time ? *seen : later;
}

/* Each sample stands for the part of its pause that is nearest to it. */
static void add_peer_waits(course *own, course_builder *b)
{
    VECTOR(course_wait) waits = {0};
    for (uint32_t index = b->first_call; index < b->end_call + b->has_next_step; index++) {
        time_span pause = pause_before(b->m, index);
        sample_list taken = samples_during(b->t, b->t->calls.items[index].thread, pause);
        nanos start = pause.start;
        const host_sample *seen = NULL;
        for (size_t i = 0, next = 0; i < taken.count; i++) {
            const host_sample *sample = &taken.items[i];
            nanos end = i + 1 < taken.count ? (sample->time + sample[1].time) / 2 : pause.end;
            sample = with_stack(taken, i, &seen, &next);
            if (is_peer_wait(b->m, sample)) {
                b->peer_wait[index - b->first_call] += end - start;
                if (waits.count && LAST(waits).end == start)
                    LAST(waits).end = end;
                else
                    PUSH(waits,
                         (course_wait){start, end, activity_of_pause(b, index, sample->stack)});
            }
            start = end;
        }
    }
    KEEP_LIST(b->memory, own->waits, waits);
}

static void add_plan(course_builder *b, edit_set *plan, course_link like)
{
    links_add_for_plan(b, plan, like);
    free(plan);
}

static void add_fixes(course_builder *b, const process_result *process, const analysis *a)
{
    index_list order = ranking_select(process->findings, true, ranking_by_importance);
    index_list warnings = {0};
    size_t added = 0;
    EACH (index, order) {
        const finding_result *f = &process->findings.items[*index];
        if (f->severity == SEVERITY_WARNING && finding_best_gain(f) > 0)
            PUSH(warnings, *index);
        if (f->upper_bound && f->can_replay_fix && f->shown && added++ < MOST_FIXES)
            add_plan(b, plan_of_fix(a, &a->findings.items[*index]),
                     (course_link){.fix = *index + 1});
    }
    if (warnings.count)
        add_plan(b, plan_of_findings(b->t, &a->findings, &warnings),
                 (course_link){.with_all_fixes = true});
    free(order.items);
    free(warnings.items);
}

static void add_steps(course *own, course_builder *b, const process_result *process,
                      const analysis *a)
{
    const trace *t = b->t;
    b->has_next_step = step_count(t) > 1;
    (b->has_next_step ? choose_steps : choose_one_step)(b);
    uint32_t first = b->step_calls.items[0], end = LAST(b->step_calls);
    uint32_t first_op = first < end ? t->calls.items[first].first_op : (uint32_t)t->ops.count;
    if (first_op == t->ops.count || t->ops.items[first_op].call >= end)
        return;
    b->first_call = first;
    b->end_call = end;
    b->first_op = first_op;
    b->stop_of_call = NEW_LARGE_ARRAY(uint32_t, end - first);
    b->peer_wait = NEW_LARGE_ARRAY(nanos, end - first + 1);
    b->stop_of_op = NEW_LARGE_ARRAY(uint32_t, t->ops.count - first_op);
    VECTOR(nanos) times = {0};
    PUSH(times, t->ops.items[first_op].start);
    for (size_t i = 1; i < b->step_calls.count; i++) {
        nanos time = b->has_next_step ? reached_at(t, b->step_calls.items[i]) : b->m->span.end;
        time = MAX(time, LAST(times));
        PUSH(times, time);
    }
    KEEP_LIST(b->memory, own->steps, times);
    add_stops(b);
    exposure_measure(b);
    add_peer_waits(own, b);
    add_plan(b, NEW_LARGE_ARRAY(edit_set, t->calls.count), (course_link){0});
    add_fixes(b, process, a);
    spans_describe(own, b, most_stops(t) * 2);
}

static void describe_recording(course *own, const trace *t, const process_result *process)
{
    bool has_windows = t->windows.count > 1;
    own->is_imported = t->source && strcmp(t->source, "cuwhy") != 0;
    own->recorded_from = has_windows ? LAST(t->windows).start : 0;
    own->recorded_until = has_windows ? MIN(t->end_ns, LAST(t->windows).end) : t->end_ns;
    if (t->dropped_calls || process->stopped_early)
        own->recorded_until = NO_TIME;
    bool saw_the_end = t->state && !own->is_imported && own->recorded_until != NO_TIME &&
                       own->recorded_until == t->end_ns;
    own->has_exited = saw_the_end && !strcmp(t->state, "closed");
    own->has_died = saw_the_end && !strcmp(t->state, "died");
}

void course_describe(process_result *process, const analysis *a)
{
    const trace *t = a->t;
    if (t->calls.count == 1 || (t->rank < 0 && t->communicators.count == 1))
        return;
    course *own = &process->course;
    course_builder b = {.m = a->m,
                        .t = t,
                        .memory = &process->memory,
                        .place_of_frame = NEW_ARRAY(uint64_t, t->frames.count)};
    if (process->untraced_span != NO_TIME)
        add_steps(own, &b, process, a);
    entries_describe(own, &b, most_stops(t) * 2);
    describe_recording(own, t, process);
    KEEP_LIST(b.memory, own->activities, b.activities);
    KEEP_LIST(b.memory, own->stops, b.stops);
    KEEP_LIST(b.memory, own->links, b.links);
    KEEP_LIST(b.memory, own->efforts, b.efforts);
    map_free(&b.activity_by_key);
    void *arrays[] = {b.step_calls.items, b.stop_of_call, b.stop_of_op, b.peer_wait,
                      b.place_of_frame};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}
