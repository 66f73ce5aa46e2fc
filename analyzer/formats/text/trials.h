/* The result of `cuwhy try` as a table. */
#ifndef CUWHY_FORMATS_TEXT_TRIALS_H
#define CUWHY_FORMATS_TEXT_TRIALS_H

#include "result/trials.h"

#include <stdio.h>

void text_write_trials(FILE *out, const trials_result *tried);

phrase measured_phrase(nanos time, nanos spread);   /* "186 ±4 ms" */
phrase cause_phrase(const finding_result *f);       /* "solver.cu:88" */
phrase measured_cell(const trial_result *trial);    /* its gain, or "not tried" */
phrase baseline_phrase(const trials_result *tried); /* "Plain: 62 ms (5 runs, ±1)" */

extern const char *const race_verdict_words[RACE_VERDICT_COUNT];

#endif
