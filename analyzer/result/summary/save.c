#include "result/summary/save.h"

#include "base/complain.h"
#include "base/temporary.h"
#include "base/thread_pool.h"
#include "common/text.h"
#include "result/summary/summary.h"
#include "trace/file.h"
#include "trace/identity.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>

/* Leaves room for the rest in a file's name. */
enum { LONGEST_STEM = 200 };

typedef struct {
    const char *folder, *path; /* one of the two */
    const trace_source *sources;
    const analysis_options *options;
    atomic_size_t saved;
} saving;

static char *name_in(const char *folder, const char *path, uint64_t identity)
{
    const char *name = base_name(path);
    name += strspn(name, "."); /* a report passes over hidden summaries */
    size_t length = strlen(name);
    if (length > strlen(".db") && !strcmp(name + length - strlen(".db"), ".db"))
        length -= strlen(".db");
    return format_string("%s%s%.*s.%012" PRIx64 SUMMARY_SUFFIX, folder,
                         *base_name(folder) ? "/" : "", length ? (int)MIN(length, LONGEST_STEM) : 5,
                         length ? name : "trace", identity >> 16);
}

static bool may_replace(const char *path)
{
    struct stat status;
    return lstat(path, &status) || kind_of_file(path) == FILE_SUMMARY ||
           (S_ISREG(status.st_mode) && !status.st_size);
}

static char *store(const char *path, const process_result *process, const analysis_options *options,
                   uint64_t identity)
{
    if (!may_replace(path))
        return copy_string("it exists, and is not a summary");
    const char *draft = make_temporary(path);
    if (!draft)
        return copy_string(strerror(errno));
    char *problem = summary_write(draft, process, options, identity);
    return problem || !rename(draft, path) ? problem : copy_string(strerror(errno));
}

static void save_one(void *shared, size_t index)
{
    saving *s = shared;
    const trace_source *source = &s->sources[index];
    result_request request = {.options = s->options, .with_streams = true, .with_pictures = true};
    process_result process;
    if (!analyse_process(&process, source, 0, &request))
        return;
    uint64_t identity = identity_of_process(source);
    char *path = s->path ? copy_string(s->path) : name_in(s->folder, source->path, identity);
    char *problem = store(path, &process, s->options, identity);
    if (problem)
        complain("cannot write %s: %s", path, problem);
    /* Other ranks may have it, so this is no failure. */
    else if (s->options->scope.range && !process.matching_ranges && !index)
        complain("%s has no NVTX range named %s", source->path, s->options->scope.range);
    s->saved += !problem;
    free(problem);
    free(path);
    arena_free(&process.memory);
}

size_t summaries_save_in(const char *folder, const source_list *sources,
                         const analysis_options *options)
{
    saving s = {.folder = folder, .sources = sources->items, .options = options};
    parallel_for(sources->count, traces_that_fit_in_memory(sources, s.options), save_one, &s);
    remove_temporaries();
    return s.saved;
}

bool summary_save_as(const char *path, const trace_source *source, const analysis_options *options)
{
    saving s = {.path = path, .sources = source, .options = options};
    save_one(&s, 0);
    remove_temporaries();
    return s.saved;
}
