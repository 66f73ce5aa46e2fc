/* The answer of a report in one sentence, which every format puts first. */
#ifndef CUWHY_FORMATS_VERDICT_H
#define CUWHY_FORMATS_VERDICT_H

#include "formats/figure.h"
#include "result/comparison.h"

/* The first that applies is the verdict. docs/report.md has an example of each. */
#define VERDICT_KINDS(X) \
    X(VERDICT_HUNG, "hung") \
    X(VERDICT_ERRORS, "errors") \
    X(VERDICT_POSSIBLE_ERRORS, "possible-errors") \
    X(VERDICT_INCOMPLETE, "incomplete") \
    X(VERDICT_NO_GPU_TIMES, "no-gpu-times") \
    X(VERDICT_POOR_FIT, "poor-fit") \
    X(VERDICT_GAIN, "gain") \
    X(VERDICT_UNKNOWN_GAIN, "unknown-gain") \
    X(VERDICT_FAILED_CALLS, "failed-calls") \
    X(VERDICT_GPU_BOUND, "gpu-bound") \
    X(VERDICT_CLEAN, "clean")

typedef enum { VERDICT_KINDS(CUWHY_ENUMERATOR) VERDICT_KIND_COUNT } verdict_kind;

extern const char *const verdict_kind_names[VERDICT_KIND_COUNT];

typedef struct {
    verdict_kind kind;
    phrase sentence; /* "1 race found", with no full stop */
    phrase speed;    /* what fixes would gain, if the sentence is about errors; else empty */

    /* The figures are those of one process, or of its job. NULL if the run has no process. */
    const process_result *process;
    const job_result *job;
    pace pace;
    nanos with_fixes;   /* the pace with the listed warnings' fixes; NO_TIME if none has a gain */
    int64_t fixes;      /* how many of the listed warnings have one */
    bool gains_overlap; /* their figures add up to more than they gain together */
} report_verdict;

report_verdict verdict_of_run(const run_result *run);
report_verdict verdict_of_job(const run_result *run, const job_result *job);
report_verdict verdict_of_process(const run_result *run, const process_result *process);

/* "75% faster; 1 warning fixed" */
phrase verdict_of_comparison(const comparison *c);

#endif
