/* A job as the page gets it: the table of its ranks, and views of some of its steps with a row for
 * each rank. It needs only results, so summaries serve as well as traces. job.js describes the
 * format. */
#ifndef CUWHY_FORMATS_HTML_JOB_H
#define CUWHY_FORMATS_HTML_JOB_H

#include "common/map.h"
#include "formats/json_values.h"
#include "result/result.h"

/* An array with as many of the run's jobs, and of their steps, as fit in about `bytes`. */
json_t *json_of_page_jobs(const run_result *run, size_t bytes);

/* The rest is for the files that build one. All times are the job's. */

typedef struct {
    nanos time;
    const late_result *late;
} late_moment;

typedef struct {
    const run_result *run;
    const job_result *job;
    VECTOR(time_span) steps;
    int64_t first_number;         /* of those steps, among all of the run */
    VECTOR(late_moment) lateness; /* in order */
    json_t *activities;           /* [name, place] for those that the views use */
    map activity_numbers;
} job_scene;

static inline const course *course_of_rank(const job_scene *s, const rank_result *rank)
{
    return &s->run->processes.items[rank->process].course;
}

/* Whichever ranks have them. */
bool is_same_activity(const course_activity *a, const course_activity *b);

/* Fills in `steps`, `first_number` and `lateness`. */
void job_scene_find_steps(job_scene *s);
/* The index of the first moment of lateness at or after that time. */
size_t job_scene_lateness_from(const job_scene *s, nanos time);

/* One row of a view, which draws `rank` and stands for all of `ranks`. */
typedef struct {
    const rank_result *rank;
    VECTOR(int64_t) ranks;
    bool is_mixed;                /* those do not behave alike */
    nanos excess;                 /* by which it was late there; or 0 */
    const course_activity *cause; /* of the largest part of that */
} job_row;

typedef VECTOR(job_row) job_rows;

job_rows job_rows_for_step(const job_scene *s, time_span step);
job_rows job_rows_for_parting(const job_scene *s);
void job_rows_free(job_rows *rows);

json_t *job_view_of_step(job_scene *s, size_t index);
/* Null unless the ranks parted, as in a hang. */
json_t *job_view_of_parting(job_scene *s);

#endif
