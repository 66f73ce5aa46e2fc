#include "base/complain.h"
#include "base/output_file.h"
#include "commands/options/command.h"
#include "commands/options/report_flags.h"
#include "formats/perfetto.h"
#include "trace/file.h"
#include "trace/import/recognise.h"

#include <inttypes.h>
#include <unistd.h>

static const char *output_path;

static const option_row own_options[] = {
    {.name = "output",
     .letter = 'o',
     .argument = "FILE",
     .help = "write it there, not to standard output",
     .take = option_take_text,
     .target = &output_path},
    {0},
};

/* Also finds out whether it is a trace at all, before the output is touched. */
static bool lower_to_origin(trace_source *source, int64_t *earliest)
{
    sqlite3 *database = NULL;
    sqlite3_stmt *query = NULL;
    if (!source->problem)
        source->problem = open_trace(source->trace, &database);
    if (!source->problem &&
        sqlite3_prepare_v2(database, "SELECT value FROM meta WHERE key = 'origin_ns'", -1, &query,
                           NULL) != SQLITE_OK)
        source->problem = database_problem(database);
    bool has_origin = !source->problem && sqlite3_step(query) == SQLITE_ROW;
    int64_t origin = has_origin ? sqlite3_column_int64(query, 0) : 0;
    if (source->problem)
        complain("%s: %s", source->path, source->problem);
    else
        *earliest = MIN(*earliest, origin);
    sqlite3_finalize(query);
    sqlite3_close(database);
    return !source->problem;
}

static bool export_trace(perfetto_file *file, const trace_source *source, size_t index)
{
    result_request request = {.options = &chosen_report_options()->analysis,
                              .visit = perfetto_write_process,
                              .context = file};
    process_result process;
    bool exported = analyse_process(&process, source, index, &request);
    if (exported && process.analysed_calls < process.calls)
        complain("%s: only %" PRId64 " of this long trace's %" PRId64 " calls are exported; choose "
                 "a part with --from and --to, or raise --max-rows",
                 source->path, process.analysed_calls, process.calls);
    arena_free(&process.memory);
    return exported;
}

static bool export_traces(source_list *sources)
{
    perfetto_file file = {.origin_ns = INT64_MAX, .all = chosen_report_options()->all};
    bool any_trace = false;
    EACH (source, *sources)
        any_trace |= lower_to_origin(source, &file.origin_ns);
    output_file output;
    if (!any_trace || !open_output(&output, output_path))
        return false;
    file.out = output.stream;
    size_t exported = 0;
    EACH (source, *sources)
        if (!source->problem && !ferror(file.out))
            exported += export_trace(&file, source, exported);
    if (!exported) {
        abandon_output(&output);
        return false;
    }
    perfetto_finish(&file);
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
    if (!output_is_allowed(output_path, operands, count) || !output_spares_profiles(output_path))
        return STATUS_BAD_INPUT;
    source_list sources = sources_find(operands, count);
    bool good = export_traces(&sources);
    sources_free(&sources);
    return good ? STATUS_DONE : STATUS_BAD_INPUT;
}

const command export_command = {
    .name = "export",
    .operands = "TRACE...",
    .summary = "convert traces for Perfetto",
    .description = "Writes threads, streams, arrows from calls to their GPU work, and findings as\n"
                   "Chrome trace-event JSON, which Perfetto opens. All of the run is exported,\n"
                   "unless it is abridged; the options choose the findings.\n",
    .examples = "  cuwhy export app.db -o app.json\n"
                "  cuwhy export traces/ | gzip > ranks.json.gz\n",
    .options = {own_options, ANALYSIS_FLAGS},
    .execute = execute,
};
