#include "cli/command.h"
#include "cli/complain.h"
#include "cli/output_file.h"
#include "cli/report_flags.h"
#include "html/trace_events.h"
#include "trace/file.h"

#include <unistd.h>

static const char *output_path;

static const option_row own_options[] = {
    {.name = "output",
     .letter = 'o',
     .argument = "FILE",
     .help = "write it there, not to standard output",
     .take = take_text,
     .target = &output_path},
    {0},
};

static bool is_sound(const char *path, char *problem)
{
    bool sound = !problem;
    if (problem)
        complain("%s: %s", path, problem);
    free(problem);
    return sound;
}

/* Also finds out whether it is a trace at all, before the output is touched. */
static char *lower_to_origin(const char *path, int64_t *earliest)
{
    sqlite3 *database = NULL;
    sqlite3_stmt *query = NULL;
    char *problem = open_trace(path, &database);
    if (!problem && sqlite3_prepare_v2(database, "SELECT value FROM meta WHERE key = 'origin_ns'",
                                       -1, &query, NULL) != SQLITE_OK)
        problem = database_problem(database);
    int64_t origin =
        !problem && sqlite3_step(query) == SQLITE_ROW ? sqlite3_column_int64(query, 0) : 0;
    *earliest = MIN(*earliest, origin);
    sqlite3_finalize(query);
    sqlite3_close(database);
    return problem;
}

static bool export_trace(event_file *file, const char *path)
{
    const report_options *options = chosen_report_options();
    trace t;
    if (!is_sound(path, trace_load(&t, path)))
        return false;
    model m;
    analysis a;
    apply_scope(&t, &options->scope);
    model_build(&m, &t, &options->border);
    analysis_run(&a, &m);
    write_events(file, &a);
    analysis_free(&a);
    model_free(&m);
    trace_free(&t);
    return true;
}

static bool export_traces(const path_list *paths)
{
    event_file file = {.origin_ns = INT64_MAX, .all = chosen_report_options()->all};
    EACH (path, *paths)
        if (!is_sound(*path, lower_to_origin(*path, &file.origin_ns)))
            return false;
    output_file output;
    if (!open_output(&output, output_path))
        return false;
    file.out = output.stream;
    EACH (path, *paths) {
        if (!ferror(file.out) && !export_trace(&file, *path)) {
            abandon_output(&output);
            return false;
        }
    }
    end_events(&file);
    return finish_output(&output);
}

static int execute(char **operands, size_t count)
{
    if (!count) {
        complain("export needs a trace, or a folder of traces; see 'cuwhy export --help'");
        return STATUS_BAD_INPUT;
    }
    if (!output_path && isatty(STDOUT_FILENO)) {
        complain("an export is too long for a terminal; name a file with -o");
        return STATUS_BAD_INPUT;
    }
    path_list paths = {0};
    bool good = output_is_allowed(output_path, operands, count);
    for (size_t i = 0; good && i < count; i++)
        good = is_sound(operands[i], add_trace_paths(&paths, operands[i]));
    good = good && export_traces(&paths);
    EACH (path, paths)
        free(*path);
    free(paths.items);
    return good ? STATUS_DONE : STATUS_BAD_INPUT;
}

const command export_command = {
    .name = "export",
    .operands = "TRACE...",
    .summary = "convert traces for Perfetto",
    .description = "Writes threads, streams, arrows from calls to their GPU work, and findings as\n"
                   "Chrome trace-event JSON, which Perfetto opens. All of the run is exported;\n"
                   "the options only choose the findings.\n",
    .examples = "  cuwhy export app.db -o app.json\n"
                "  cuwhy export traces/ | gzip > ranks.json.gz\n",
    .options = {own_options, ANALYSIS_FLAGS},
    .execute = execute,
};
