/* What `cuwhy try` measured. docs/try.md says more about the figures. */
#ifndef CUWHY_RESULT_TRIALS_H
#define CUWHY_RESULT_TRIALS_H

#include "base/phrase.h"
#include "result/result.h"

typedef enum {
    TRIAL_NOT_TRIED,
    TRIAL_NOT_APPLIED, /* it ran, and changed no call */
    TRIAL_SAME,
    TRIAL_UNSURE, /* nothing is known to have changed, but not all results could be compared */
    TRIAL_CHANGED,
    TRIAL_CRASHED,
    TRIAL_HUNG
} trial_state;

typedef struct {
    index_list findings; /* of the run; the first is the one that the others are needed for */
    bool is_together;    /* of all the fixes that did not fail alone */
    trial_state state;
    phrase reason;                     /* may be empty */
    nanos predicted, measured, spread; /* each may be NO_TIME */
    bool proven;
} trial_result;

#define RACE_VERDICTS(X) \
    X(VERDICT_UNTESTED, "untested") \
    X(VERDICT_NO_DIFFERENCE, "no-difference") \
    X(VERDICT_CONFIRMED, "confirmed")

typedef enum { RACE_VERDICTS(CUWHY_ENUMERATOR) RACE_VERDICT_COUNT } race_verdict;

extern const char *const race_verdict_names[RACE_VERDICT_COUNT];

typedef struct {
    uint32_t finding;
    race_verdict verdict;
    phrase reason;
} race_result;

typedef struct {
    const run_result *run;
    nanos baseline, baseline_spread; /* each may be NO_TIME */
    int64_t plain_runs;
    bool is_unfinished; /* the runs ended while more of them might have proven a gain */
    VECTOR(trial_result) trials;
    VECTOR(race_result) races;
    VECTOR(phrase) caveats;
} trials_result;

void trials_result_free(trials_result *tried);

/* A note whose fix would gain as much as a warning's, as when its calls may be only set-up. */
bool is_note_worth_trying(const finding_result *f);

static inline bool trial_failed(trial_state state)
{
    return state == TRIAL_CHANGED || state == TRIAL_CRASHED || state == TRIAL_HUNG;
}

static inline bool trial_is_sound(trial_state state)
{
    return state == TRIAL_SAME || state == TRIAL_UNSURE;
}

#endif
