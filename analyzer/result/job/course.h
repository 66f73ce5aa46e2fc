/* A rank's course: its model, reduced to what a replay of the whole job needs. It is small enough
 * to keep for thousands of ranks. Times are those of the rank's own trace. */
#ifndef CUWHY_RESULT_JOB_COURSE_H
#define CUWHY_RESULT_JOB_COURSE_H

#include "result/site.h"

/* A communicator, as in the trace's table. */
typedef struct {
    int64_t hash, size, rank;
} course_group;

typedef enum {
    ACTIVITY_COLLECTIVE, /* asking for one; its name is the function's */
    ACTIVITY_HOST,       /* host work between CUDA calls */
    ACTIVITY_CALL,       /* CUDA calls */
    ACTIVITY_GPU,        /* kernels and copies */
    ACTIVITY_PEER_WAIT   /* the host is in a blocking call of MPI or gloo */
} activity_kind;

/* Something that the rank spends time on. */
typedef struct {
    activity_kind kind;
    const char *name;
    site_result site;
} course_activity;

/* A collective, send or receive. */
typedef struct {
    uint32_t group, activity;
    uint32_t stop;    /* from 1; or 0, if its kernel has no times */
    int64_t sequence; /* as in the trace's table, like `peer` and `bytes` */
    int64_t peer, bytes;
    int64_t repeat; /* if a CUDA graph runs it: which launch of that graph, from 0 */
    nanos entered;
} course_entry;

/* A kernel of NCCL, at which the rank may have to wait for others. */
typedef struct {
    nanos start, end;
    nanos alone;       /* the time in which the GPU ran nothing else */
    uint32_t exposure; /* why it did not */
    uint32_t blocker;  /* the activity at fault for that, from 1; or 0 */
} course_stop;

/* The longest path from the end of one stop to the start of a later one that passes no other. */
typedef struct {
    uint32_t fix;      /* the finding whose fix is made, from 1; or 0 */
    uint32_t from, to; /* stops, from 1. The course begins at 0, and ends one past the last */
    nanos length;
} course_link;

/* A part of a link. */
typedef struct {
    uint32_t link, activity;
    nanos time;
} course_effort;

typedef struct {
    LIST(course_group) groups;
    LIST(course_activity) activities;
    LIST(course_entry) entries;
    LIST(course_stop) stops;
    LIST(course_link) links;
    LIST(course_effort) efforts;
    LIST(nanos) steps; /* when each began, and when the last one ended */
} course;

#endif
