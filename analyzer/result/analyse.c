#include "result/analyse.h"

#include "base/complain.h"
#include "base/thread_pool.h"
#include "result/analyse_file.h"
#include "result/merge.h"
#include "result/text.h"

#include <sys/stat.h>
#include <unistd.h>

/* Traces are analysed side by side in this share of the memory, which leaves room for other jobs.
 */
enum { USABLE_MEMORY_PERCENT = 50 };
/* One cause, such as a full disk, can spoil the traces of hundreds of ranks. */
enum { MOST_COMPLAINTS = 8 };

typedef struct {
    const source_list *sources;
    const result_request *request;
    process_result *processes;
    char **problems;
} batch;

bool analyse_process(process_result *process, const trace_source *source, size_t index,
                     const result_request *request)
{
    char *problem = analyse_file(process, source, index, request);
    if (!problem)
        return true;
    complain("%s: %s", source->path, problem);
    free(problem);
    return false;
}

static void analyse_in_batch(void *shared, size_t index)
{
    batch *b = shared;
    b->problems[index] =
        analyse_file(&b->processes[index], &b->sources->items[index], index, b->request);
}

size_t traces_that_fit_in_memory(const source_list *sources, const analysis_options *options)
{
    double largest = 1;
    EACH (source, *sources) {
        struct stat status;
        if (source->trace && !stat(source->trace, &status))
            largest = MAX(largest, memory_for_file((double)status.st_size, options));
    }
    double memory = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    return (size_t)(memory * USABLE_MEMORY_PERCENT / 100 / largest);
}

/* Closes the gaps that unreadable sources left among the processes, and returns their number. */
static size_t keep_readable(const batch *b)
{
    size_t kept = 0;
    for (size_t i = 0; i < b->sources->count; i++) {
        if (b->problems[i])
            continue;
        EACH (f, b->processes[i].findings)
            ((finding_result *)f)->process = kept;
        b->processes[kept++] = b->processes[i];
    }
    return kept;
}

/* Takes over the problems. */
static void list_unreadable(run_result *run, const batch *b)
{
    VECTOR(unreadable_file) files = {0};
    for (size_t i = 0; i < b->sources->count; i++) {
        const char *path = b->sources->items[i].path;
        if (!b->problems[i])
            continue;
        if (files.count < MOST_COMPLAINTS)
            complain("%s: %s", path, b->problems[i]);
        PUSH(files, (unreadable_file){result_copy_text(&run->memory, path),
                                      result_keep_text(&run->memory, b->problems[i])});
    }
    if (files.count > MOST_COMPLAINTS)
        complain("and %zu more cannot be read", files.count - MOST_COMPLAINTS);
    KEEP_LIST(&run->memory, run->unreadable, files);
    free(b->problems);
}

static bool found_the_range(const run_result *run, const char *range)
{
    EACH (process, run->processes)
        if (process->matching_ranges)
            return true;
    complain("%s: no NVTX range has this name; the table `ranges` in a trace lists them", range);
    return false;
}

bool analyse_run(run_result *run, const source_list *sources, const result_request *request)
{
    batch b = {.sources = sources,
               .request = request,
               .processes = NEW_ARRAY(process_result, sources->count),
               .problems = NEW_ARRAY(char *, sources->count)};
    parallel_for(sources->count, traces_that_fit_in_memory(sources, request->options),
                 analyse_in_batch, &b);
    *run = merge_processes(b.processes, keep_readable(&b));
    list_unreadable(run, &b);
    const char *range = request->options->scope.range;
    bool usable =
        (run->processes.count || !run->unreadable.count) && (!range || found_the_range(run, range));
    if (!usable)
        run_result_free(run);
    return usable;
}
