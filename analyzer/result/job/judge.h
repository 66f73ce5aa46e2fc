/* Judges the ranks of each job together, before their findings are merged. */
#ifndef CUWHY_RESULT_JOB_JUDGE_H
#define CUWHY_RESULT_JOB_JUDGE_H

#include "result/result.h"

/* Sets the run's jobs. It adds findings to the processes, and corrects their times and gains. */
void jobs_judge(run_result *run, process_result *processes, size_t count);

#endif
