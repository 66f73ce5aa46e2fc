/* A summary: one process's result in a file, as it is before the merge. It stands for the trace in
 * every report that draws no timeline. docs/summary-format.md describes it. */
#ifndef CUWHY_RESULT_SUMMARY_SUMMARY_H
#define CUWHY_RESULT_SUMMARY_SUMMARY_H

#include "result/analyse.h"

/* Each returns NULL, or a new string that says what is wrong. */

/* Fills an empty file. The options are those that the result was made with, and the identity is
 * that of its trace. A summary that could not be read again counts as a failure. */
char *summary_write(const char *path, const process_result *process,
                    const analysis_options *options, uint64_t identity);

/* Reads it as process number `index`, unless the options ask for another analysis than the one that
 * it holds. After a failure the result is empty. */
char *summary_read(process_result *process, const char *path, size_t index,
                   const analysis_options *options);

#endif
