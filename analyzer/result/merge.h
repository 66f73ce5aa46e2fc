/* Joins the results of processes into that of a run. */
#ifndef CUWHY_RESULT_MERGE_H
#define CUWHY_RESULT_MERGE_H

#include "result/result.h"

/* The run takes over the array, which is from malloc, and the processes in it. */
run_result merge_processes(process_result *processes, size_t count);

/* Findings of several processes that have the same key become one. */
uint64_t merge_key(const finding_result *f);

#endif
