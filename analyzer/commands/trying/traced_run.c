/* The one run with the tracer, from which the fixes come. */
#include "commands/trying/experiment.h"

#include "base/complain.h"
#include "base/progress.h"
#include "commands/applying/plan_file.h"
#include "commands/tracing/manifest.h"
#include "commands/tracing/quiet_tracing.h"
#include "commands/tracing/tracer.h"
#include "common/text.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Enough for the end of a Python traceback. */
enum { LAST_LINES = 5 };

typedef struct {
    experiment *e;
    source_list sources;
    bool analysed;
} analysis_job;

static string_list copy_environment(void)
{
    string_list copy = {0};
    for (char **each = environ; each && *each; each++)
        PUSH(copy, copy_string(*each));
    return copy;
}

static void set_environment(string_list *settings)
{
    clearenv();
    EACH (each, *settings) {
        char *value = strchr(*each, '=');
        if (value) {
            *value = '\0';
            setenv(*each, value + 1, 0);
            *value = '=';
        }
    }
}

/* The tracer's own lines and, if the command failed, its last ones. */
static void pass_on_errors(const runner *r, bool has_failed)
{
    FILE *file = fopen(r->error_path, "re");
    char *line = NULL, *last[LAST_LINES] = {0};
    size_t capacity = 0, count = 0;
    while (file && getline(&line, &capacity, file) > 0) {
        line[strcspn(line, "\n")] = '\0';
        if (!strncmp(line, "cuwhy: ", strlen("cuwhy: "))) {
            complain("%s", line + strlen("cuwhy: "));
        } else if (has_failed) {
            free(last[count % LAST_LINES]);
            last[count++ % LAST_LINES] = copy_string(line);
        }
    }
    for (size_t i = count - MIN(count, LAST_LINES); i < count; i++) {
        complain("%s said: %.300s", base_name(r->argv[0]), last[i % LAST_LINES]);
        free(last[i % LAST_LINES]);
    }
    free(line);
    if (file)
        fclose(file);
}

static void analyse(void *shared)
{
    analysis_job *job = shared;
    experiment *e = job->e;
    if (e->output->format == FORMAT_HTML)
        e->page = html_page_new(job->sources.count, 1, e->output->all);
    result_request request = {
        .options = e->options, .visit = e->page ? html_page_add_process : NULL, .context = e->page};
    job->analysed = analyse_run_with_fixes(&e->run, &e->fixes, &job->sources, &request);
}

static bool run_traced(experiment *e)
{
    runner *r = &e->runner;
    show_step("tracing the command");
    e->traced = runner_run(r, &(fix){0}, NO_TIME);
    show_step(NULL);
    if (!e->traced.completed)
        return false;
    trace_list traces = manifest_await_traces(r->scratch);
    runner_clear(r);
    pass_on_errors(r, e->traced.status);
    analysis_job job = {e, sources_find(traces.paths.items, traces.paths.count), false};
    if (traces.paths.count)
        runner_do_abandonable(r, analyse, &job);
    else if (traces.failed)
        complain("nothing to try: tracing failed");
    else if (e->traced.status)
        complain("nothing to try: %s ended with status %d, and no process used CUDA", r->argv[0],
                 e->traced.status);
    else
        complain("nothing to try: no process used CUDA (if one did, run 'cuwhy doctor')");

    sources_free(&job.sources);
    trace_list_free(&traces);
    return job.analysed;
}

static bool prepare_plans(const char *scratch)
{
    char *folder = find_tracer_folder();
    char *plan = format_string("%s/plan", scratch);
    char *outcomes = format_string("%s/outcomes", scratch);
    bool ready = folder && preload_apply_library(folder, scratch);
    if (ready && mkdir(outcomes, S_IRWXU)) {
        complain("cannot create %s: %s", outcomes, strerror(errno));
        ready = false;
    }
    setenv(SETTING_PLAN, plan, 1);
    setenv(SETTING_OUTCOMES, outcomes, 1);
    free(outcomes);
    free(plan);
    free(folder);
    return ready;
}

bool trace_and_analyse(experiment *e, char **argv)
{
    unsetenv(SETTING_PLAN);
    string_list original = copy_environment();
    char *scratch = prepare_quiet_tracing(NULL);
    string_list for_tracing = copy_environment();
    set_environment(&original);
    /* Before the first run, so that a broken installation costs none. */
    bool ready = scratch && prepare_plans(scratch);
    string_list for_plans = copy_environment();
    if (scratch)
        runner_begin(&e->runner, argv, scratch);
    if (ready) {
        complain("%s will be run many times, with all that it does to files and anything else",
                 argv[0]);
        set_environment(&for_tracing);
        ready = run_traced(e);
        set_environment(&for_plans);
    }
    FREE_STRINGS(original);
    FREE_STRINGS(for_tracing);
    FREE_STRINGS(for_plans);
    return ready;
}
