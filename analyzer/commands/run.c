#include "base/complain.h"
#include "commands/applying/apply.h"
#include "commands/options/command.h"
#include "commands/options/report_flags.h"
#include "commands/tracing/manifest.h"
#include "commands/tracing/program.h"
#include "commands/tracing/trace_folder.h"
#include "commands/tracing/tracer.h"
#include "common/text.h"
#include "cuwhy/settings.h"
#include "result/summary/save.h"

#include <stdio.h>
#include <string.h>

static bool no_report, always_report, no_trace;
static const char *fix_path, *summary_folder;

static const option_row own_options[] = {
    {.name = "no-report",
     .help = "only record, and name the traces",
     .take = option_take_flag,
     .target = &no_report},
    {.name = "report",
     .help = "report even as one rank of several",
     .take = option_take_flag,
     .target = &always_report},
    {.name = "summary",
     .argument = "FOLDER",
     .help = "write each trace's summary there, and no report;\n"
             "without -o, the traces stay in TMPDIR or /tmp",
     .take = option_take_text,
     .target = &summary_folder},
    {.name = "apply",
     .argument = "FILE",
     .help = "run with the fixes that 'cuwhy try --save' wrote",
     .take = option_take_text,
     .target = &fix_path},
    {.name = "no-trace",
     .help = "with --apply: only apply them, and trace nothing",
     .take = option_take_flag,
     .target = &no_trace},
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

static void avoid_read_only_directory(void)
{
    int error = getenv(SETTING_OUTPUT) ? 0 : try_writing_in(".");
    const char *spare = spare_trace_folder();
    if (!error || strchr(spare, '%') || try_writing_in(spare))
        return;
    complain("cannot write in the working directory (%s), so traces go to %s", strerror(error),
             spare);
    setenv(SETTING_OUTPUT, spare, 1);
}

/* It is tried now, since to learn of a mistake after the job would cost the job. */
static bool prepare_summary_folder(void)
{
    int error = make_folders(summary_folder);
    error = error ? error : try_writing_in(summary_folder);
    if (error)
        complain("cannot write summaries in %s: %s", summary_folder, strerror(error));
    char *escaped = escape_output_name(spare_trace_folder());
    char *on_this_node = format_string("%s/", escaped);
    setenv(SETTING_OUTPUT, on_this_node, 0);
    free(on_this_node);
    free(escaped);
    return !error;
}

static bool prepare_output(void)
{
    if (summary_folder && !prepare_summary_folder())
        return false;
    avoid_read_only_directory();
    anchor_output_name();
    char *folder = existing_trace_folder();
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
    char *scratch = no_trace || prepare_output() ? make_scratch_folder() : NULL;
    /* The fixes come first, so that the tracer sees what the driver gets. */
    bool ready = scratch && (!fix_path || apply_fix_file(fix_path, folder, scratch)) &&
                 (no_trace || (preload_tracer(folder, scratch) && manifest_create(scratch)));
    if (scratch && !ready) {
        remove_scratch_folder(scratch);
        scratch = NULL;
    }
    free(folder);
    export_globs(SETTING_MINE, options->analysis.border.mine);
    export_globs(SETTING_LIBRARY, options->analysis.border.library);
    return scratch;
}

/* A batch script has a rank and SLURM_NTASKS too, but only a task of srun has a step. */
static bool is_one_rank_of_several(void)
{
    static const char *const sizes[] = {"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
                                        "SLURM_STEP_NUM_TASKS", NULL};
    long rank = process_rank(), size = first_count_among(sizes);
    return rank > 0 || (rank == 0 && (size > 1 || (size < 0 && getenv("PMIX_RANK"))));
}

static const char *why_no_trace(const trace_list *traces)
{
    return traces->failed ? "tracing failed, for the reason given above"
                          : "no process used CUDA (if one did, run 'cuwhy doctor')";
}

static void sum_up_rank(const trace_list *traces)
{
    if (process_rank() >= TALKING_RANKS && !traces->failed)
        return;
    if (!traces->paths.count) {
        complain("rank %ld: no trace, since %s", process_rank(), why_no_trace(traces));
        return;
    }
    const char *path = traces->paths.items[0];
    char *more =
        traces->paths.count > 1 ? format_string(" and %zu more", traces->paths.count - 1) : NULL;
    complain("rank %ld: wrote %s%s; for all ranks, run 'cuwhy report %.*s'", process_rank(), path,
             more ? more : "", (int)(base_name(path) - path), path);
    free(more);
}

/* Only writers on this node can reach the manifest. */
static bool may_span_nodes(const char *program)
{
    static const char *const nodes[] = {"SLURM_JOB_NUM_NODES", NULL};
    const char *name = base_name(program);
    return !strcmp(name, "srun") ||
           (first_count_among(nodes) > 1 && (!strcmp(name, "mpirun") || !strcmp(name, "mpiexec")));
}

/* One rank speaks for all, since they would say the same. */
static void summarize(const trace_list *traces, const report_options *options)
{
    source_list sources = sources_find(traces->paths.items, traces->paths.count);
    size_t saved = summaries_save_in(summary_folder, &sources, &options->analysis);
    if (saved < sources.count)
        complain("the trace stays at %s; 'cuwhy summarize' can try again", traces->paths.items[0]);
    else if (process_rank() <= 0)
        complain("summaries are in %s, and traces such as %s stay where they are; for all "
                 "processes, run 'cuwhy report %s'",
                 summary_folder, traces->paths.items[0], summary_folder);
    sources_free(&sources);
}

static void report_on(trace_list *traces, const report_options *options, const char *program)
{
    if (summary_folder && traces->paths.count) {
        summarize(traces, options);
        if (!always_report)
            return;
    }
    if (!always_report && is_one_rank_of_several()) {
        sum_up_rank(traces);
        return;
    }
    if (may_span_nodes(program)) {
        char *folder = trace_folder();
        complain("traces from other nodes are left out here; for all, run 'cuwhy report %s'",
                 folder);
        free(folder);
        if (!traces->paths.count)
            return;
    }
    if (!traces->paths.count) {
        complain("no trace: %s", why_no_trace(traces));
        return;
    }
    char *report =
        no_report ? NULL : report_render(traces->paths.items, traces->paths.count, options);
    if (report)
        report_print(stderr, report, options->format);
    else
        EACH (path, traces->paths)
            complain("trace: %s", *path);
    free(report);
}

static bool is_usable(char **program, size_t count)
{
    if (!count)
        complain("run needs a command to run; see 'cuwhy run --help'");
    else if (no_trace && !fix_path)
        complain("--no-trace needs --apply FILE");
    else if (summary_folder && (no_trace || !*summary_folder))
        complain("--summary needs a folder, and cannot go with --no-trace");
    else if (summary_folder && may_span_nodes(program[0]))
        complain("--summary must run on each node, so put 'cuwhy run' after %s", program[0]);
    else if (fix_path && setting_is_on(SETTING_WATCH_HOST))
        complain("--apply cannot go with --watch-host, since both protect the program's pages");
    else
        return true;
    return false;
}

static int execute(char **program, size_t count)
{
    if (!is_usable(program, count))
        return STATUS_BAD_INPUT;
    const report_options *options = chosen_report_options();
    char *scratch = prepare_environment(options);
    if (!scratch)
        return STATUS_BAD_INPUT;

    program_end end = program_run(program);
    if (summary_folder)
        program_outlast_termination();
    trace_list traces = no_trace ? (trace_list){.finished = true} : manifest_await_traces(scratch);
    /* Processes that live on may still preload through the folder. */
    if (traces.finished)
        remove_scratch_folder(scratch);
    else
        free(scratch);
    program_release_signals();

    if (end.started && !no_trace)
        report_on(&traces, options, program[0]);
    trace_list_free(&traces);
    return program_end_like(end);
}

const command run_command = {
    .name = "run",
    .operands = "[--] COMMAND [ARGUMENT...]",
    .summary = "trace a program, then report on it",
    .description = "Traces every process of COMMAND that uses CUDA, then reports on stderr.\n"
                   "The command keeps its input, output, signals and exit status.\n",
    .examples = "  cuwhy run ./app --size 4096\n"
                "  cuwhy run --delay 30s --duration 2s -- python train.py\n"
                "  cuwhy run --apply app.fixes --no-trace ./app\n"
                "  mpirun -n 4 cuwhy run -o 'traces/%h-%p.db' ./solver\n"
                "  srun cuwhy run --summary summaries python train.py\n",
    .options = {tracer_flags, watch_flags, window_flags, report_flags, own_options},
    .runs_a_program = true,
    .execute = execute,
};
