/* Analyses a set of traces, several at a time. */
#include "report/document.h"

#include "common/text.h"
#include "html/html.h"
#include "trace/file.h"
#include "trace/progress.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

/* The analysis of a trace takes about this many times its file's size in memory. */
enum { MEMORY_PER_FILE_BYTE = 6, MOST_WORKERS = 16 };

typedef struct {
    path_list files;
    const report_options *options;
    json_t **analyses;
    char **problems;
    atomic_size_t next;
    atomic_bool failed;
} batch;

static void complain_about(const char *path, const char *problem)
{
    char *line = format_string("%s: %s", path, problem);
    char *safe = printable(line);
    fprintf(stderr, "cuwhy: %s\n", safe);
    free(safe);
    free(line);
}

static void analyse_file(batch *b, size_t index)
{
    const char *path = b->files.items[index];
    trace t;
    b->problems[index] = trace_load(&t, path);
    if (b->problems[index]) {
        b->failed = true;
        return;
    }
    model m;
    analysis a;
    apply_scope(&t, &b->options->scope);
    model_build(&m, &t, &b->options->border);
    analysis_run(&a, &m);
    show_step("writing the report");
    b->analyses[index] = describe_analysis(&a, path);
    if (b->options->format == FORMAT_HTML)
        add_scene(b->analyses[index], &a, index, SCENE_BYTES / b->files.count, b->options->all);
    analysis_free(&a);
    model_free(&m);
    trace_free(&t);
}

static void *work(void *shared)
{
    batch *b = shared;
    for (size_t index; !b->failed && (index = b->next++) < b->files.count;)
        analyse_file(b, index);
    return NULL;
}

/* As many as there are processors, and as fit into half of the memory. */
static size_t worker_count(const path_list *files)
{
    double largest = 1;
    EACH (file, *files) {
        struct stat status;
        largest = stat(*file, &status) ? largest : MAX(largest, (double)status.st_size);
    }
    cpu_set_t usable;
    size_t processors =
        sched_getaffinity(0, sizeof usable, &usable) ? 1 : (size_t)CPU_COUNT(&usable);
    double memory = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    size_t fitting = (size_t)MIN(MOST_WORKERS, memory / 2 / (largest * MEMORY_PER_FILE_BYTE));
    return MIN(MIN(processors, files->count), fitting);
}

static json_t *analyse_batch(batch *b)
{
    b->analyses = NEW_ARRAY(json_t *, b->files.count);
    b->problems = NEW_ARRAY(char *, b->files.count);
    json_object_seed(0); /* else the threads would race to do it */
    pthread_t others[MOST_WORKERS];
    size_t started = 0;
    for (size_t wanted = worker_count(&b->files);
         started + 1 < wanted && !pthread_create(&others[started], NULL, work, b);)
        started++;
    work(b);
    while (started)
        pthread_join(others[--started], NULL);

    json_t *analyses = json_array();
    bool complained = false;
    for (size_t i = 0; i < b->files.count; i++) {
        if (b->problems[i] && !complained)
            complain_about(b->files.items[i], b->problems[i]);
        complained |= b->problems[i] != NULL;
        json_array_append_new(analyses, b->analyses[i]);
        free(b->problems[i]);
    }
    json_t *report = b->failed ? NULL : merge_analyses(analyses);
    json_decref(analyses);
    free(b->analyses);
    free(b->problems);
    return report;
}

static bool found_the_range(const json_t *report, const char *range)
{
    EACH_JSON (process, json_object_get(report, "traces"))
        if (number_of(process, "_matching_ranges"))
            return true;
    complain_about(range, "no NVTX range has this name; the table `ranges` in a trace lists them");
    return false;
}

json_t *analyse_paths(const char *const *paths, size_t count, const report_options *options)
{
    batch b = {.options = options};
    for (size_t i = 0; !b.failed && i < count; i++) {
        char *problem = add_trace_paths(&b.files, paths[i]);
        b.failed = problem != NULL;
        if (problem)
            complain_about(paths[i], problem);
        free(problem);
    }
    json_t *report = b.failed ? NULL : analyse_batch(&b);
    if (report && options->scope.range && !found_the_range(report, options->scope.range)) {
        json_decref(report);
        report = NULL;
    }
    EACH (file, b.files)
        free(*file);
    free(b.files.items);
    return report;
}
