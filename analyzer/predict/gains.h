/* Asks the replay what each fix gains: alone, all together, and with the others that it needs. */
#ifndef CUWHY_PREDICT_GAINS_H
#define CUWHY_PREDICT_GAINS_H

#include "predict/trial.h"
#include "rules/rule.h"

/* The arrays are new, and by finding. */
typedef struct {
    payoff *payoffs;
    excerpt *excerpts;
    nanos total_gain; /* or NO_TIME */
} prediction;

/* `untraced_time` is that of the unedited run. */
prediction predict_gains(const survey *run, const finding_list *findings, nanos untraced_time);

/* What the fixes of the findings at these positions gain together. It takes a replay. */
nanos predict_gain_of(const survey *run, const finding_list *findings, nanos untraced_time,
                      const index_list *which);

#endif
