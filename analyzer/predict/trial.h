/* One replay of the program with some fixes, and what is read off it. */
#ifndef CUWHY_PREDICT_TRIAL_H
#define CUWHY_PREDICT_TRIAL_H

#include "model/replay.h"
#include "rules/finding.h"

/* All are NO_TIME if the run cannot be replayed. */
typedef struct {
    nanos untraced_span; /* the span that the run would have had without the tracer */
    nanos untraced_time; /* the same as running_time measures it, which gains are taken from */
    nanos replay_error;  /* of the span, with the tracer's cost left in */
} unedited_run;

typedef struct {
    nanos start, end;
    uint32_t stream;
} replayed_op;

/* The operations around a call, as a fix would run them. */
typedef struct {
    uint32_t call, first_op;
    bool whole;
    VECTOR(replayed_op) ops;
} excerpt;

unedited_run replay_unedited(const model *m);

/* How many replays may run at once. */
size_t replay_workers(const trace *t);

/* A new plan, of the findings at these positions. */
edit_set *plan_of_findings(const trace *t, const finding_list *findings, const index_list *which);
void add_to_plan(edit_set *plan, const finding *f);

/* The length of a span of the replay, as it counts for the whole run. */
nanos replayed_time(const trace *t, const replay *r, time_span span);
nanos running_time(const model *m, const replay *r);
excerpt excerpt_take(const trace *t, const replay *r, uint32_t around);

#endif
