/* From traces to the files of their summaries. A file appears whole or not at all, and replaces
 * nothing but a summary. These complain of each trace that they cannot summarize. */
#ifndef CUWHY_RESULT_SUMMARY_SAVE_H
#define CUWHY_RESULT_SUMMARY_SAVE_H

#include "result/analyse.h"

/* Returns how many it saved. Each is named after its trace and its process, so nodes can share the
 * folder although their traces have equal names. */
size_t summaries_save_in(const char *folder, const source_list *sources,
                         const analysis_options *options);

bool summary_save_as(const char *path, const trace_source *source, const analysis_options *options);

#endif
