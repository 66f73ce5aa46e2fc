/* The reader of summaries, the merge, the analysis of a job, and the reports. An edited summary is
 * reported together with those of a job, in which it may take the place of its original. */
#include "fuzz.h"

#include "result/summary/save.h"
#include "result/summary/summary.h"

#include <glob.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const analysis_options usual;

static void summarize(const char *pattern, const char *folder)
{
    glob_t found;
    require(!glob(pattern, 0, NULL, &found), "there are traces");
    source_list sources = sources_find(found.gl_pathv, found.gl_pathc);
    require(summaries_save_in(folder, &sources, &usual) == sources.count, "each has a summary");
    sources_free(&sources);
    globfree(&found);
}

/* Summaries are not kept in the tree, since they change with every rule. */
static char *make_seeds(const char *job)
{
    char *folder = scratch_path(""), *traces = scratch_path("*.db");
    char script[] = SOURCE_FOLDER "/tests/fuzz/job.py";
    char *command[] = {PYTHON, "-B", script, folder, NULL};
    pid_t child = 0;
    int status = 0;
    require(!mkdir(job, S_IRWXU) && !posix_spawnp(&child, PYTHON, NULL, NULL, command, environ) &&
                waitpid(child, &status, 0) == child && !status,
            "a job can be simulated");
    summarize(traces, job);
    summarize(traces, folder);
    summarize(SOURCE_FOLDER "/tests/fixtures/hi*-broken.db", folder);
    free(traces);
    free(folder);
    return scratch_path("*.summary");
}

static bool is_readable(const char *path)
{
    process_result process;
    char *problem = summary_read(&process, path, 0, &usual);
    bool readable = !problem;
    arena_free(&process.memory);
    free(problem);
    return readable;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char *seeds;
    char *job = scratch_path("job"), *path = scratch_path("job/edited.summary");
    seeds = seeds ? seeds : make_seeds(job);
    fuzz_input in = {data, size};
    uint8_t choices = (uint8_t)take_bytes(&in, 1);
    write_edited_seed(path, seeds, &in);
    bool readable = is_readable(path);
    require(readable || size > 2, "a seed without edits is accepted");
    /* Only the choices that a summary can honour. */
    require(!readable || analyse_trace(choices & 8 ? path : job, choices & 7),
            "what can be read can be reported");
    free(path);
    free(job);
    return 0;
}
