/* The rows of a job's table: its ranks, with those that behave alike put together. */
#ifndef CUWHY_RESULT_JOB_GROUPS_H
#define CUWHY_RESULT_JOB_GROUPS_H

#include "result/result.h"

typedef struct {
    VECTOR(int64_t) ranks;
    const rank_result *first;
    nanos on_critical_path;
} rank_group;

typedef VECTOR(rank_group) rank_groups;

/* Those with the most work of their own come first. */
rank_groups groups_of_ranks(const job_result *job);
void rank_groups_free(rank_groups *groups);

#endif
