/* Runs a program's graph again, on a simulated host and device. */
#ifndef CUWHY_MODEL_REPLAY_H
#define CUWHY_MODEL_REPLAY_H

#include "model/model.h"

typedef struct {
    const graph *graph;
    graph edited;
    nanos *start, *end; /* by node */
    nanos *call_end;
    nanos *call_start;           /* only from replay_for_drawing */
    nanos first_start, last_end; /* of GPU work */
    nanos finish;                /* of that, and of the threads that issued it */
} replay;

/* With no plan it reproduces the traced run. With one, even an empty one, it predicts the program
 * without the tracer. */
void replay_run(replay *r, const model *m, const edit_set *plan);
/* The same in less memory: an edited graph has no edges. */
void replay_times(replay *r, const model *m, const edit_set *plan);
/* In less again: the result has no call_end either. */
void replay_gpu_times(replay *r, const model *m, const edit_set *plan);
/* As replay_times, with call_start. */
void replay_for_drawing(replay *r, const model *m, const edit_set *plan);
void replay_free(replay *r);

#endif
