/* A process whose model is still in memory. A timeline needs every call and operation, which a
 * result is too small to keep, so the formats that draw one are handed this during the analysis. */
#ifndef CUWHY_RESULT_LIVE_PROCESS_H
#define CUWHY_RESULT_LIVE_PROCESS_H

#include "model/replay.h"
#include "predict/analysis.h"
#include "result/result.h"

typedef struct {
    size_t index; /* in its run */
    const process_result *result;
    const model *m;
    const analysis *a; /* only for the functions below */
    const code_border *border;
} live_process;

/* These take one of the process's own findings. */

/* All of its offending calls. */
const index_list *live_process_calls(const live_process *live, const finding_result *f);

/* The call stack of one of its sites. */
uint32_t live_process_stack(const live_process *live, const finding_result *f,
                            const site_result *s);

/* Replays the run with its fix and those that it needs, if `can_replay_fix` is set. */
void live_process_replay_fix(const live_process *live, const finding_result *f, replay *fixed);

#endif
