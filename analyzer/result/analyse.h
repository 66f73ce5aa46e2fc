/* From trace files to a result. */
#ifndef CUWHY_RESULT_ANALYSE_H
#define CUWHY_RESULT_ANALYSE_H

#include "common/border.h"
#include "result/live_process.h"
#include "trace/scope.h"
#include "trace/sources.h"

/* What the user chose to have judged. */
typedef struct {
    code_border border;
    scope_request scope;
    int64_t most_rows; /* a trace with more calls and operations is abridged; 0 for the default */
} analysis_options;

typedef struct {
    const analysis_options *options;
    /* Streams take a pass over all calls and a picture may take a replay, so both are optional. */
    bool with_streams, with_pictures;
    /* Optional. It is not called for a summary. analyse_run may call it from several threads at
     * once. The live process's index is that of its source. */
    void (*visit)(void *context, const live_process *live);
    void *context;
} result_request;

/* How many of them may be analysed at once. */
size_t traces_that_fit_in_memory(const source_list *sources, const analysis_options *options);

/* Each of these complains before it returns false. */

/* Analyses one source, as process number `index`. The caller frees the result's arena. */
bool analyse_process(process_result *process, const trace_source *source, size_t index,
                     const result_request *request);

/* Analyses the sources, several at a time, and merges their results. It complains of those that
 * cannot be read and lists them in the run, and fails if none can. After a failure, `run` is
 * empty. */
bool analyse_run(run_result *run, const source_list *sources, const result_request *request);

#endif
