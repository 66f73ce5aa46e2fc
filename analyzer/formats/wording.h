/* Figures and places, as the formats word them. */
#ifndef CUWHY_FORMATS_WORDING_H
#define CUWHY_FORMATS_WORDING_H

#include "base/phrase.h"
#include "common/text.h"
#include "result/ranks.h"
#include "result/result.h"

phrase site_phrase(const site_result *s); /* "pipeline.cu:41 in download()" */
phrase count_phrase(int64_t count, const char *one, const char *many); /* "3 calls" */

phrase span_phrase(const process_result *process); /* "GPU work spanned 70 ms as traced" */

/* "40 steps of the main loop took 31 ms each (28 ms at the median)". It must have steps. */
phrase steps_phrase(const process_result *process);

/* "Up to 3 of 5 streams ran at a time". It must have a span. */
phrase concurrency_phrase(const process_result *process);

/* What a finding counts: "3 calls", or "37 late steps". */
phrase calls_phrase(const finding_result *f);

/* "1 error and 2 warnings", from counts by severity. Empty if all are 0. */
phrase severities_phrase(const int64_t counts[SEVERITY_ERROR + 1]);

/* These three are empty where there is nothing to say. */
phrase via_phrase(const site_result *s);        /* "step() at grad_scaler.py:457 > aten::item" */
phrase one_off_phrase(const finding_result *f); /* "costs 9 ms once, and pays after 3 steps" */
phrase poor_fit_phrase(const process_result *process); /* a sentence */

/* Rounded; 0 if the whole is not positive. An unknown part counts as 0. */
int percent_of(int64_t part, int64_t whole);

#endif
