/* From one trace file to its process's result. */
#ifndef CUWHY_RESULT_ANALYSE_FILE_H
#define CUWHY_RESULT_ANALYSE_FILE_H

#include "result/analyse.h"

/* Returns NULL, or a new string that says why the file cannot be read. */
char *analyse_file(process_result *process, const trace_source *source, size_t index,
                   const result_request *request);

/* About how many bytes that takes for a file of this size. */
double memory_for_file(double bytes, const analysis_options *options);

#endif
