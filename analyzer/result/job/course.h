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

/* Something that the rank spends time on. One without a site gathers many small ones. */
typedef struct {
    activity_kind kind;
    const char *name;
    site_result site;
} course_activity;

/* A collective, send or receive. */
typedef struct {
    uint32_t group, activity;
    uint32_t stop;       /* from 1; or 0, if it is outside the steps or its kernel has no times */
    int64_t sequence;    /* as in the trace's table, like `peer` and `bytes` */
    int64_t peer, bytes; /* or -1 */
    int64_t repeat;      /* if a CUDA graph runs it: which launch of that graph, from 1 */
    nanos entered;
    nanos left; /* when its kernel ended; or NO_TIME */
} course_entry;

/* Why no other work ran beside all of a collective. */
typedef enum {
    EXPOSURE_NONE, /* it is a mark, and no collective */
    EXPOSURE_RAN_OUT,
    EXPOSURE_SAME_STREAM,
    EXPOSURE_STREAM_WAITS,
    EXPOSURE_HOST_WAITS,
    EXPOSURE_HOST_BUSY,
    EXPOSURE_UNKNOWN,
    EXPOSURE_COUNT
} exposure;

/* A kernel of NCCL, at which the rank may have to wait for others. Or a mark, which takes no time:
 * each thread and each stream has one in each step, so that no link spans several steps. */
typedef struct {
    nanos start, end;
    nanos alone;       /* the time in which the GPU ran nothing else */
    uint32_t exposure; /* why it did not */
    uint32_t blocker;  /* the activity at fault for that, from 1; or 0 */
    uint32_t step;
} course_stop;

/* The longest path from the end of one stop to the start of a later one that passes no other. Its
 * length is without the tracer, and without the host's waits for other ranks. */
typedef struct {
    uint32_t fix;        /* the finding whose fix is made, from 1; or 0 */
    bool with_all_fixes; /* of the rank's warnings */
    uint32_t from, to;   /* stops, from 1. The course begins at 0, and ends one past the last */
    nanos length;
} course_link;

/* A part of a link. Links with a single fix have none. */
typedef struct {
    uint32_t link, activity, step;
    nanos time;
} course_effort;

/* Where samples show the host waiting for other ranks. */
typedef struct {
    nanos start, end;
    uint32_t activity;
} course_wait;

/* A stretch of one activity. Short work and short gaps are joined into longer stretches. */
typedef struct {
    nanos start, end;
    nanos busy; /* without those gaps */
    uint32_t activity;
} course_span;

typedef struct {
    LIST(course_group) groups;
    LIST(course_activity) activities;
    LIST(course_entry) entries; /* the last ones, in order */
    LIST(course_stop) stops;
    LIST(course_link) links; /* those of one set of fixes stand together, in the order of `to` */
    LIST(course_effort) efforts; /* in the order of their links */
    LIST(course_wait) waits;
    LIST(course_span) on_gpu; /* in order, and without NCCL's kernels */
    LIST(course_span) on_host;
    LIST(nanos) steps;    /* when each began, and when the last one ended */
    nanos recorded_from;  /* every later entry is there, up to `recorded_until` */
    nanos recorded_until; /* no later entry would have been recorded */
    bool has_exited;      /* by itself, at that time */
    bool has_died;        /* by a signal, at that time */
    bool is_imported;     /* from a profile, which may begin and end anywhere in the run */
    bool is_counted;      /* the trace had no sequence numbers, so these count from its start */
} course;

#endif
