/* Runs a job again from its ranks' courses. A collective ends when its last rank has arrived and
 * its transfer is done. */
#ifndef CUWHY_RESULT_JOB_REPLAY_H
#define CUWHY_RESULT_JOB_REPLAY_H

#include "result/job/job.h"

/* What differs from the run, in the steps that the ranks have in common. The causes that are
 * `is_evened` differ too. */
typedef struct {
    const uint32_t *fixes; /* by member: the `fix` of the links to use; or NULL */
    bool with_all_fixes;
    bool without_transfer;
} job_plan;

/* The parts of the longest path through the job, within those steps. */
typedef struct {
    nanos *in_member; /* the caller's array */
    nanos transfer;
} job_path;

/* Returns when the job ends. `path` may be NULL. */
nanos job_replay(const job *j, job_plan plan, job_path *path);

/* What the plan would save in one step. */
nanos job_gain(const job *j, job_plan plan, nanos unedited);

#endif
