#include "cli/command.h"
#include "cli/complain.h"
#include "cli/manifest.h"
#include "cli/program.h"
#include "cli/report_flags.h"
#include "cli/trace_folder.h"
#include "cli/tracer.h"
#include "cuwhy/settings.h"

#include <stdio.h>
#include <string.h>

static bool no_report;

static const option_row own_options[] = {
    {.name = "no-report",
     .help = "only record, and name the traces",
     .take = take_flag,
     .target = &no_report},
    {0},
};

/* So that live warnings blame the same lines as the report. */
static void export_globs(const char *variable, glob_list globs)
{
    char *joined = NULL;
    EACH (glob, globs) {
        char *longer = joined ? format_string("%s:%s", joined, *glob) : copy_string(*glob);
        free(joined);
        joined = longer;
    }
    if (joined)
        setenv(variable, joined, 1);
    free(joined);
}

static bool prepare_output(void)
{
    anchor_output_name();
    char *folder = trace_folder();
    int error = try_writing_in(folder);
    if (error)
        complain("cannot write traces in %s: %s; choose another folder with -o", folder,
                 strerror(error));
    free(folder);
    return !error;
}

/* Returns the scratch folder, or NULL after a complaint. */
static char *prepare_environment(const report_options *options)
{
    char *folder = find_tracer_folder();
    if (!folder) {
        complain("cannot trace: %s; %s", why_no_tracer(), how_to_get_the_tracer());
        return NULL;
    }
    char *scratch = prepare_output() ? make_scratch_folder() : NULL;
    if (scratch && !(preload_tracer(folder, scratch) && create_manifest(scratch))) {
        remove_scratch_folder(scratch);
        scratch = NULL;
    }
    free(folder);
    export_globs(SETTING_MINE, options->border.mine);
    export_globs(SETTING_LIBRARY, options->border.library);
    return scratch;
}

static void report_on(trace_list *traces, const report_options *options)
{
    if (!traces->paths.count) {
        complain("no trace: no process used CUDA (if one did, run 'cuwhy doctor')");
        return;
    }
    char *report = no_report ? NULL
                             : render_report((const char *const *)traces->paths.items,
                                             traces->paths.count, options);
    if (report)
        fputs(report, stderr);
    else
        EACH (path, traces->paths)
            complain("trace: %s", *path);
    free(report);
}

static int execute(char **program, size_t count)
{
    if (!count) {
        complain("run needs a command to run; see 'cuwhy run --help'");
        return STATUS_BAD_INPUT;
    }
    const report_options *options = chosen_report_options();
    char *scratch = prepare_environment(options);
    if (!scratch)
        return STATUS_BAD_INPUT;

    program_end end = run_program(program);
    trace_list traces = await_traces(scratch);
    /* Processes that live on may still preload through the folder. */
    if (traces.finished)
        remove_scratch_folder(scratch);
    else
        free(scratch);
    release_signals();

    if (end.started)
        report_on(&traces, options);
    trace_list_free(&traces);
    return end_like(end);
}

const command run_command = {
    .name = "run",
    .operands = "[--] COMMAND [ARGUMENT...]",
    .summary = "trace a program, then report on it",
    .description = "Traces every process of COMMAND that uses CUDA, then reports on stderr.\n"
                   "The command keeps its input, output, signals and exit status.\n",
    .examples = "  cuwhy run ./app --size 4096\n"
                "  cuwhy run --streams -- python train.py\n"
                "  mpirun -n 4 cuwhy run --no-report -o 'traces/%h-%p.db' ./solver\n",
    .options = {tracer_flags, report_flags, own_options},
    .runs_a_program = true,
    .execute = execute,
};
