/* The ranks of one job while they are judged together. The steps are in judge.c; each reads what
 * earlier ones filled in. A time of the job is a rank's own time plus its offset. */
#ifndef CUWHY_RESULT_JOB_JOB_H
#define CUWHY_RESULT_JOB_JOB_H

#include "result/ranks.h"
#include "result/result.h"

/* What the other ranks mean for a rank's entries and stops. All indexes here are from 1. */
typedef struct {
    uint32_t meeting;
    uint32_t next; /* entry of the same stop */
    bool waits;    /* for the others in its meeting */
} entry_state;

typedef struct {
    process_result *process;
    size_t index; /* of that, in the run */
    const course *course;
    nanos offset;
    nanos clock_error; /* the part of the offset that its collectives showed */
    nanos *drift;      /* by stop, from 1: what to add to the offset there */

    entry_state *entries;
    stop_state *stops; /* which the result takes over */
    bool is_tied;      /* it shares a stop with another member */

    uint32_t first_step, end_step; /* of its course: those that the other ranks have too */
    nanos step;                    /* their mean time */
    nanos own_time;                /* of such a step, had it never waited for another rank */

    uint32_t *cause_of; /* by activity: an index of the job's causes */
    float *excess;      /* by effort: the share of it by which the rank was late */
} member;

typedef struct {
    uint64_t series; /* a communicator's collectives, or the messages from one rank to another */
    const course_entry *entry;
    uint32_t member;
} attendance;

/* One collective or message, as all of its ranks took part in it. */
typedef struct {
    LIST(attendance) present;
    bool synchronises; /* no rank can leave it before all have arrived */
    bool is_matched;   /* two or more have a kernel for it, and nothing speaks against the match */
    bool is_timed;     /* and each of those is a stop */
    nanos last_arrival;
    uint32_t last; /* the member that arrived then */
    /* For a message that was already there when it was asked for: its sender, and how long it would
     * have been under way had the receiver come first. */
    const attendance *sender;
    nanos latency;
} meeting;

/* An activity, in whichever ranks have it. */
typedef struct {
    const course_activity *activity;
    nanos usual;    /* its time in a step */
    nanos excess;   /* over all late steps */
    bool is_evened; /* in the next replay, no rank is late on its account */
    bool is_reported;
} cause;

/* A step in which one rank kept others waiting, by one cause. */
typedef struct {
    uint32_t member, step, cause;
    double share; /* of the step's lateness */
    nanos excess;
    nanos waited; /* how much of the others' waiting falls to it */
} late_step;

typedef struct {
    job_result *result;
    VECTOR(member) members; /* by rank */
    int64_t size;           /* with the ranks that are missing */
    bool shares_gpus;

    VECTOR(attendance) attendances;
    VECTOR(meeting) meetings; /* each series stands together, in order */
    size_t timed_meetings;
    bool is_replayed; /* enough of its collectives are timed for that */

    time_span common; /* which all courses cover */
    size_t steps;     /* that a typical member has in common with the others */
    nanos step;

    VECTOR(cause) causes;
    VECTOR(late_step) late_steps;
} job;

static inline const member *member_of(const job *j, const attendance *a)
{
    return &j->members.items[a->member];
}

static inline const course_stop *stop_of(const job *j, const attendance *a)
{
    return &j->members.items[a->member].course->stops.items[a->entry->stop - 1];
}

static inline const course_activity *activity_of(const job *j, const attendance *a)
{
    return &j->members.items[a->member].course->activities.items[a->entry->activity];
}

/* The first meeting after this one that is of another series. */
static inline size_t end_of_series(const job *j, size_t at)
{
    size_t end = at + 1;
    while (end < j->meetings.count && j->meetings.items[end].present.items->series ==
                                          j->meetings.items[at].present.items->series)
        end++;
    return end;
}

static inline nanos offset_at(const job *j, const attendance *a)
{
    return member_of(j, a)->offset + member_of(j, a)->drift[a->entry->stop];
}

/* Steps that differ by more are of different loops, or of different phases of a run. */
enum { ALIKE_STEPS_PERCENT = 25 };

static inline bool are_alike_steps(nanos usual, nanos step)
{
    return llabs(step - usual) <= usual / (100 / ALIKE_STEPS_PERCENT);
}

static inline bool are_on_one_host(const member *a, const member *b)
{
    return a->process->host && b->process->host && !strcmp(a->process->host, b->process->host);
}

static inline bool is_common_step(const member *who, uint32_t step)
{
    return step >= who->first_step && step < who->end_step;
}

static inline bool is_in_common_step(const member *who, const course_link *link)
{
    return link->from && is_common_step(who, who->course->stops.items[link->from - 1].step);
}

static inline bool lacks_ranks(const job *j)
{
    return (size_t)j->size > j->members.count;
}

/* Finds the meetings, aligns the clocks by them, and splits each stop into waiting and transfer. */
void meetings_match(job *j);
void numbering_check_and_align(job *j);
void clocks_align(job *j);
void meetings_time(job *j);

/* Whether a replay can be trusted: it takes the waiting in an unmatched collective for transfer. */
bool meetings_cover_the_job(const job *j);

/* Finds the causes, the late steps, and each member's own time. */
void lateness_measure(job *j);

/* Each adds its findings to a member's process. */
void stragglers_report(job *j, nanos unedited);
void exposed_report(const job *j);
void out_of_step_report(const job *j);

/* Replaces each rank's own gains with the job's, and returns that of all fixes in one step. */
nanos gains_settle(job *j, nanos unedited);

#endif
