/* What the files that build a rank's course share. */
#ifndef CUWHY_RESULT_COURSE_BUILDER_H
#define CUWHY_RESULT_COURSE_BUILDER_H

#include "common/map.h"
#include "result/describe.h"

typedef struct {
    const model *m;
    const trace *t;
    arena *memory;
    uint32_t first_call, end_call; /* of the steps that the course covers */
    uint32_t first_op;             /* of those calls */
    bool has_next_step;            /* then the pause before `end_call` is a part of the last one */
    index_list step_calls;         /* the first of each step, and `end_call` */

    /* These three begin at `first_call` or `first_op`. */
    uint32_t *stop_of_call, *stop_of_op;
    nanos *peer_wait; /* the part of the pause before a call that was a wait for other ranks */

    uint64_t *place_of_frame; /* 0 until it is needed, since hashing a path is slow */
    map activity_by_key;      /* from 1 */
    VECTOR(course_activity) activities;
    VECTOR(course_stop) stops;
    VECTOR(course_link) links;
    VECTOR(course_effort) efforts;
} course_builder;

/* These give the index of an activity, which they add if it is new. */
uint32_t activity_of_call(course_builder *b, activity_kind kind, uint32_t index);
/* Of a sample's stack in the pause before the call; or, for stack 0, of a pause without samples. */
uint32_t activity_of_pause(course_builder *b, uint32_t index, uint32_t stack);
uint32_t activity_of_collective(course_builder *b, const collective *asked);
uint32_t activity_of_the_rest(course_builder *b, activity_kind kind);

/* Fills in `alone`, `exposure` and `blocker` for the stops that are NCCL's kernels. */
void exposure_measure(course_builder *b);

/* The groups, and the last entries: this many, and one of each series that ended before them.
 * The stops must be there. */
void entries_describe(course *own, course_builder *b, size_t most);

/* Fills in `on_gpu` and `on_host`, each with about `most` spans at most. */
void spans_describe(course *own, course_builder *b, size_t most);

/* Adds the links of the run with this plan. They get the `fix` and `with_all_fixes` of `like`. */
void links_add_for_plan(course_builder *b, const edit_set *plan, course_link like);

static inline bool is_peer_wait(const model *m, const host_sample *sample)
{
    return m->sites.stacks[sample->stack].waits_for_peers;
}

#endif
