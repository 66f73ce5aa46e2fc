/* A replayed run as one graph of moments, with the host and the GPU alike. Each moment comes as
 * early as the arcs into it allow. The arcs say what model/replay.c does, except that work keeps
 * the duration that it had in the replay. */
#ifndef CUWHY_RESULT_COURSE_ARCS_H
#define CUWHY_RESULT_COURSE_ARCS_H

#include "model/replay.h"

typedef enum { CALL_ENTERED, CALL_SUBMITTED, CALL_RETURNED, NODE_STARTED, NODE_ENDED } moment_kind;

typedef struct {
    moment_kind kind;
    uint32_t index; /* of a call, or of a node of the replay's graph */
} moment;

typedef struct {
    moment source;
    nanos time;
} arc;

typedef VECTOR(arc) arc_list;

typedef struct {
    const model *m;
    const edit_set *plan;
    const replay *r;
} replayed_run;

/* Replaces the list's content. */
void arcs_into(arc_list *arcs, const replayed_run *run, moment target);

#endif
