/* The comparison of two runs, which docs/ci-gate.md describes. It points into both. */
#ifndef CUWHY_RESULT_COMPARISON_H
#define CUWHY_RESULT_COMPARISON_H

#include "result/result.h"

typedef enum {
    CHANGE_FIXED,
    CHANGE_NEW,
    CHANGE_CHANGED,
    CHANGE_UNCHANGED,
    CHANGE_KIND_COUNT
} change_kind;

extern const char *const change_kind_names[CHANGE_KIND_COUNT];

typedef struct {
    const finding_result *before, *after; /* NULL in the run that lacks it */
} finding_pair;

typedef struct {
    const run_result *run;
    bool complete, fits_poorly; /* all of its traces are */
    bool is_abridged;           /* one of them is */
    const char *scope;          /* the first that any of them has */
    int64_t kernels;
    nanos span, untraced_span; /* of the longest process */
    nanos measured;            /* the one of those two that the runs are compared by */
    const steps_result *steps; /* of the longest process; NULL if it has none */
    nanos measured_step;       /* a mean one, in the same measure; or NO_TIME */
} compared_run;

typedef struct {
    compared_run before, after;
    bool by_untraced_span;
    bool same_work; /* else the difference of the spans is no gain */
    nanos real_gain, predicted_gain;
    nanos real_gain_per_step, predicted_gain_per_step; /* NO_TIME unless the steps are alike */
    VECTOR(finding_pair) findings[CHANGE_KIND_COUNT];
} comparison;

comparison comparison_of(const run_result *before, const run_result *after);
void comparison_free(comparison *c);

/* The file that was left out may have been of the slowest process. */
static inline bool comparison_lacks_files(const comparison *c)
{
    return c->before.run->unreadable.count || c->after.run->unreadable.count;
}

#endif
