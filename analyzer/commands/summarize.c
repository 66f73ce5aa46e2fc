#include "base/complain.h"
#include "commands/options/shared_flags.h"
#include "commands/tracing/trace_folder.h"
#include "common/text.h"
#include "result/summary/save.h"
#include "trace/file.h"

#include <string.h>
#include <sys/stat.h>

static const char *output_path = ".";

static const option_row own_options[] = {
    {.name = "output",
     .letter = 'o',
     .argument = "FOLDER/|FILE",
     .help = "where they go (default: the working directory)",
     .take = option_take_text,
     .target = &output_path},
    {0},
};

/* A name that does not exist is a file only if it looks like one. Otherwise the nodes of a job,
 * with one trace each, would replace each other's summaries. */
static bool names_a_file(const char *path)
{
    struct stat status;
    if (!stat(path, &status))
        return !S_ISDIR(status.st_mode);
    const char *suffix = strrchr(base_name(path), '.');
    return suffix && !strcmp(suffix, SUMMARY_SUFFIX);
}

static bool save(const source_list *traces)
{
    const analysis_options *options = &chosen_report_options()->analysis;
    if (names_a_file(output_path)) {
        if (traces->count == 1)
            return summary_save_as(output_path, traces->items, options);
        complain("each of the %zu traces gets a summary of its own, so -o needs a folder",
                 traces->count);
        return false;
    }
    int error = make_folders(output_path);
    error = error ? error : try_writing_in(output_path);
    if (error)
        complain("cannot write summaries in %s: %s", output_path, strerror(error));
    return !error && summaries_save_in(output_path, traces, options) == traces->count;
}

static int execute(char **operands, size_t count)
{
    if (!count) {
        complain("summarize needs a trace, or a folder of traces; see 'cuwhy summarize --help'");
        return STATUS_BAD_INPUT;
    }
    if (!*output_path || !strcmp(output_path, "-")) {
        complain("a summary is a database, so -o needs the name of a file or folder");
        return STATUS_BAD_INPUT;
    }
    source_list sources = sources_find(operands, count), traces = {0};
    EACH (source, sources)
        if (!source->is_summary)
            PUSH(traces, *source);
    if (!traces.count)
        complain("%s is a summary already", sources.items[0].path);
    bool saved = traces.count && save(&traces);
    free(traces.items);
    sources_free(&sources);
    return saved ? STATUS_DONE : STATUS_BAD_INPUT;
}

const command summarize_command = {
    .name = "summarize",
    .operands = "TRACE...",
    .summary = "reduce traces to small files that stand for them",
    .description = "Analyzes each trace and stores the result. 'cuwhy report', 'check' and 'diff'\n"
                   "take such summaries in place of traces, so each node of a job can do its own\n"
                   "share. The options cannot be changed afterwards, and there is no timeline.\n"
                   "A new FILE must end in " SUMMARY_SUFFIX "; any other new name is a folder.\n",
    .examples = "  cuwhy summarize app.db -o app.summary\n"
                "  srun --ntasks-per-node 1 cuwhy summarize /tmp/traces -o summaries/\n",
    .options = {own_options, ANALYSIS_FLAGS + 1 /* without --all */},
    .execute = execute,
};
