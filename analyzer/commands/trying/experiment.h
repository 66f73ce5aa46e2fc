/* All of one `cuwhy try`: the trace's findings, the plans that are run, and every run's outcome.
 * Judgements are made afresh from the outcomes, since one more plain run can show that a difference
 * was noise. */
#ifndef CUWHY_COMMANDS_TRYING_EXPERIMENT_H
#define CUWHY_COMMANDS_TRYING_EXPERIMENT_H

#include "commands/trying/estimate.h"
#include "commands/trying/sameness.h"
#include "formats/html/page.h"
#include "formats/report.h"
#include "result/fixes/run_fixes.h"
#include "result/trials.h"

#include <time.h>

typedef struct {
    index_list findings;
    fix remedy;      /* without the kernels' arguments */
    phrase obstacle; /* why it is not tried; else empty */
    nanos predicted;
    bool is_together;
    outcome_list runs;
} trial;

typedef struct {
    uint32_t finding;
    outcome_list in_order, reversed;
    outcome_list slowed; /* in order, but with the delay that reverses it */
} race_test;

typedef struct {
    runner runner;
    const analysis_options *options;
    const report_options *output;
    int64_t least_runs;
    nanos deadline; /* of the budget */
    time_t began;   /* by the wall clock */

    run_end traced;
    run_result run;
    run_fixes fixes;
    html_page *page; /* if one is to be written */

    int64_t round;       /* of the timed runs */
    nanos round_time;    /* of the latest whole one */
    bool is_out_of_time; /* the budget had no room for another */
    outcome_list plain;
    VECTOR(trial) trials;
    VECTOR(race_test) races;
    bool has_failed; /* a run could not be started, and a line has said why */
} experiment;

/* traced_run.c. It leaves the environment ready for runs with plans, and complains before it
 * returns false. Unless the scratch folder is NULL then, the runner has begun. */
bool trace_and_analyse(experiment *e, char **argv);

/* candidates.c */
void choose_trials(experiment *e);
/* Adds a trial of all those that `is_sound`, by trial, unless one has them all already. */
void add_joint_trial(experiment *e, const bool *is_sound);
bool trial_covers(const trial *wide, const trial *narrow);
bool needs_arguments(const experiment *e, const fix *remedy);

/* schedule.c */
void run_experiment(experiment *e);
/* Adds the run's outcome to the list, unless it returns false: then no more runs can be made. */
bool run_plan(experiment *e, outcome_list *into, const fix *planned, bool is_check, nanos extra);

/* races.c */
void test_races(experiment *e);
race_result judge_race(const experiment *e, const race_test *test);

/* judge.c */
trial_state state_of_trial(const experiment *e, const agreement *plain, const trial *t,
                           phrase *reason);
bool is_clear_of_noise(const experiment *e, const trial *t);
trials_result judge_experiment(const experiment *e);

/* keep.c. It complains before it returns false. */
bool save_proven_fixes(const experiment *e, const trials_result *tried, const char *path);

#endif
