/* Which findings a report has room for without --all. */
#ifndef CUWHY_RESULT_SHORTLIST_H
#define CUWHY_RESULT_SHORTLIST_H

#include "result/result.h"

/* Sets `crowded_out` in the shown findings that are not among the most valuable. */
void shortlist_mark(finding_result *findings, size_t count);

/* The streams that one line feeds each have a finding, and together they take one place. */
uint64_t shortlist_place(const finding_result *f);

/* Whether the run has a main loop, in whose steps each listed warning has its gain. */
bool shortlist_goes_by_steps(const run_result *run);

#endif
