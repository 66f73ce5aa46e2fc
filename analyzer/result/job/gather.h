#ifndef CUWHY_RESULT_JOB_GATHER_H
#define CUWHY_RESULT_JOB_GATHER_H

#include "result/job/job.h"

typedef VECTOR(job) job_list;

/* Sorts processes into jobs of two or more ranks, of which only the members and the size are set.
 * A process that lacks a rank gets the one that it has in its largest communicator. */
job_list jobs_gather(process_result *processes, size_t count);

#endif
