/* When ranks waited for others, in NCCL's kernels or in blocking calls on the host. */
#ifndef CUWHY_RESULT_JOB_WAITING_H
#define CUWHY_RESULT_JOB_WAITING_H

#include "result/job/job.h"

typedef VECTOR(time_span) span_list;

/* What the other ranks' waiting amounts to, for one that is not waiting itself. */
typedef struct {
    nanos whole; /* the time in which any of them waited */
    nanos share; /* its part of that, if all who were not waiting are equally at fault */
} waiting_caused;

typedef struct {
    nanos time;
    int64_t waiting;      /* how many ranks do from then on */
    waiting_caused until; /* the sum up to then */
} waiting_change;

typedef struct {
    size_t ranks;
    span_list *of_member; /* joined, in order and in the job's time */
    VECTOR(waiting_change) changes;
} waiting_times;

waiting_times waiting_find(const job *j);
void waiting_free(waiting_times *waits);

waiting_caused waiting_while_working(const waiting_times *waits, size_t index, time_span during);

/* In one of the rank's common steps, on average. */
nanos waiting_in_a_step(const member *who);
nanos transfer_in_a_step(const member *who);

/* Moves the waiting for other ranks out of the process's GPU work. */
void waiting_set_apart(const member *who);

#endif
