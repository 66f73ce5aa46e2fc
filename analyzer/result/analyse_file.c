#include "result/analyse_file.h"

#include "base/progress.h"
#include "result/describe.h"
#include "result/screening.h"
#include "result/summary/summary.h"
#include "trace/file.h"
#include "trace/load.h"
#include "trace/long/abridge.h"

enum {
    /* So many calls and operations take ten to twenty seconds, and under a gigabyte. */
    USUAL_MOST_ROWS = 3000000,
    /* What the analysis takes in memory, for each of those and for each byte of the file. */
    MEMORY_PER_ROW = 300,
    MEMORY_PER_FILE_BYTE = 6
};

static uint64_t most_rows(const analysis_options *options)
{
    return options->most_rows ? (uint64_t)options->most_rows : USUAL_MOST_ROWS;
}

double memory_for_file(double bytes, const analysis_options *options)
{
    return MIN(bytes * MEMORY_PER_FILE_BYTE, (double)most_rows(options) * MEMORY_PER_ROW);
}

static char *load_long(trace *t, sqlite3 *database, const analysis_options *options)
{
    skim s;
    char *problem = skim_trace(&s, database, most_rows(options), &options->scope);
    if (!problem) {
        choice c = choice_begin(&s);
        choice_keep_landmarks(&c);
        problem = keep_stretches_with_faults(&c, &options->border);
        choice_represent_rest(&c);
        problem = problem ? problem : trace_load_abridged(t, &c);
        choice_free(&c);
    }
    skim_free(&s);
    return problem;
}

static char *load(trace *t, const char *path, const analysis_options *options)
{
    show_step("reading the trace");
    sqlite3 *database = NULL;
    char *problem = open_trace(path, &database);
    bool is_long = !problem && is_long_trace(database, most_rows(options));
    problem = problem ? problem : trace_check_sizes(database, is_long);
    if (!problem)
        problem = is_long ? load_long(t, database, options) : trace_load(t, database, path);
    sqlite3_close(database);
    if (problem)
        show_step(NULL);
    return problem;
}

char *analyse_file(process_result *process, const trace_source *source, size_t index,
                   const result_request *request)
{
    *process = (process_result){0};
    if (source->problem)
        return copy_string(source->problem);
    if (source->is_summary)
        return summary_read(process, source->trace, index, request->options);
    trace t;
    char *problem = load(&t, source->trace, request->options);
    if (problem)
        return problem;
    model m;
    analysis a;
    apply_scope(&t, &request->options->scope);
    model_build(&m, &t, &request->options->border);
    analysis_run(&a, &m);
    show_step("writing the report");
    process_describe(process, &a, source->path, index, request);
    process->source = index;
    if (request->visit)
        request->visit(request->context,
                       &(live_process){index, process, &m, &a, &request->options->border});
    analysis_free(&a);
    model_free(&m);
    trace_free(&t);
    return NULL;
}
