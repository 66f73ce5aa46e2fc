#ifndef CUWHY_FORMATS_TEXT_JOB_H
#define CUWHY_FORMATS_TEXT_JOB_H

#include "result/result.h"

#include <stdio.h>

/* Its steps, and a row for each group of ranks that behave alike. */
void text_write_job(FILE *out, const run_result *run, const job_result *job, bool all);

/* The one with the most work of its own. */
const rank_result *busiest_rank(const job_result *job);

#endif
