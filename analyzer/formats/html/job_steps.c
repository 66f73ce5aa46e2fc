/* Divides a job's time into steps, and finds when in them a rank was late. Each rank has steps of
 * its own, and those of a late one begin later. The job's begin with the earliest rank's, so that
 * one step holds both a delay and the wait for it. */
#include "formats/html/job.h"

#include "common/search.h"

#include <string.h>

bool is_same_activity(const course_activity *a, const course_activity *b)
{
    return a->kind == b->kind && !strcmp(a->name, b->name) &&
           !strcmp(place_of_site(&a->site).text, place_of_site(&b->site).text);
}

/* The rank with the least work is the likeliest to be on time. NULL if none has steps. */
static const rank_result *pacemaker(const job_result *job)
{
    const rank_result *found = NULL;
    EACH (rank, job->ranks)
        if (rank->own != NO_TIME && (!found || rank->own < found->own))
            found = rank;
    return found;
}

/* A new array, by step of its course: a moment at which the other ranks are in that step too. They
 * are during its last transfer. */
static nanos *shared_moments(const course *own, const rank_result *rank)
{
    nanos *moments = NEW_ARRAY(nanos, own->steps.count);
    for (size_t step = 0; step + 1 < own->steps.count; step++)
        moments[step] = (own->steps.items[step] + own->steps.items[step + 1]) / 2;
    for (size_t at = 1; at <= own->stops.count; at++) {
        const course_stop *stop = &own->stops.items[at - 1];
        if (rank->stops[at].first_entry)
            moments[stop->step] = (stop->start + rank->stops[at].waited + stop->end) / 2;
    }
    return moments;
}

static nanos first_start_between(const job_scene *s, nanos after, nanos latest)
{
    EACH (rank, s->job->ranks) {
        const course *own = course_of_rank(s, rank);
        size_t next =
            FIRST_NOT(at, 0, own->steps.count, own->steps.items[at] + rank->offset <= after);
        if (next < own->steps.count)
            latest = MIN(latest, own->steps.items[next] + rank->offset);
    }
    return latest;
}

/* The middle of its longest span with that cause, or else of its step. */
static nanos moment_of(const job_scene *s, const late_result *late)
{
    const rank_result *rank = &s->job->ranks.items[late->rank];
    const course *own = course_of_rank(s, rank);
    time_span step = {own->steps.items[late->step], own->steps.items[late->step + 1]}, best = step;
    bool on_gpu = late->cause->kind == ACTIVITY_GPU;
    const course_span *spans = on_gpu ? own->on_gpu.items : own->on_host.items;
    size_t count = on_gpu ? own->on_gpu.count : own->on_host.count;
    nanos longest = 0;
    for (size_t i = FIRST_NOT(at, 0, count, spans[at].end <= step.start);
         i < count && spans[i].start < step.end; i++) {
        nanos inside = MIN(spans[i].end, step.end) - MAX(spans[i].start, step.start);
        if (inside > longest &&
            is_same_activity(&own->activities.items[spans[i].activity], late->cause)) {
            longest = inside;
            best = (time_span){spans[i].start, spans[i].end};
        }
    }
    return (best.start + best.end) / 2 + rank->offset;
}

static int by_moment(const void *left, const void *right)
{
    const late_moment *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->late, b->late);
}

void job_scene_find_steps(job_scene *s)
{
    const rank_result *pacer = pacemaker(s->job);
    if (!pacer)
        return;
    const course *own = course_of_rank(s, pacer);
    nanos *shared = shared_moments(own, pacer);
    nanos start = own->steps.items[pacer->first_step] + pacer->offset;
    for (uint32_t step = pacer->first_step; step < pacer->end_step; step++) {
        nanos end = first_start_between(s, MAX(start, shared[step] + pacer->offset),
                                        own->steps.items[step + 1] + pacer->offset);
        PUSH(s->steps, (time_span){start, MAX(start + 1, end)});
        start = LAST(s->steps).end;
    }
    free(shared);
    /* A course ends where the run's last step begins. */
    int64_t all = s->run->processes.items[pacer->process].steps.count;
    s->first_number = MAX(0, all - (int64_t)own->steps.count) + pacer->first_step + 1;
    EACH (late, s->job->late_steps)
        PUSH(s->lateness, (late_moment){moment_of(s, late), late});
    SORT(s->lateness, by_moment);
}

size_t job_scene_lateness_from(const job_scene *s, nanos time)
{
    return FIRST_NOT(at, 0, s->lateness.count, s->lateness.items[at].time < time);
}
