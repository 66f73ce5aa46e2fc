/* The answer of `cuwhy try` in one line, which the text and the page put first. */
#ifndef CUWHY_FORMATS_TRIALS_VERDICT_H
#define CUWHY_FORMATS_TRIALS_VERDICT_H

#include "result/trials.h"

typedef struct {
    phrase sentence; /* "1 race confirmed", with no full stop */
    bool has_errors, has_doubts;
} trials_verdict;

trials_verdict verdict_of_trials(const trials_result *tried);

#endif
