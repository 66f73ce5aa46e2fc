/* From traces to the gate's findings, and to the problems of a run that it cannot vouch for. */
#include "commands/gate/gate.h"

#include "base/complain.h"
#include "base/source_path.h"
#include "formats/wording.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* What is wrong with one rank of a job is often wrong with a thousand. */
enum { MOST_NAMED_TRACES = 8 };

static void note(gate *g, bool allowed, const char *option, char *reason)
{
    if (allowed) {
        PUSH(g->remarks, reason);
        return;
    }
    PUSH(g->problems, format_string("%s (%s accepts this)", reason, option));
    free(reason);
}

void gate_note_incomplete(gate *g, char *reason)
{
    note(g, g->policy.allow_incomplete, "--allow-incomplete", reason);
}

static void note_empty(gate *g, char *reason)
{
    note(g, g->policy.allow_empty, "--allow-empty", reason);
}

static const char *why_incomplete(const process_result *process)
{
    if (process->dropped_records)
        return "records are missing";
    if (!process->complete)
        return "the process did not exit normally, or is still running";
    if (!process->cupti_lasted)
        return "CUPTI did not record all of it, and many rules need that; see 'cuwhy doctor'";
    if (process->stopped_early)
        return "recording stopped early, at the size limit or for another profiler";
    if (process->unlisted_faults)
        return "it has more errors or possible races than --max-rows leaves room for";
    return NULL;
}

static void check_coverage(gate *g)
{
    size_t incomplete = 0, partial = 0, abridged = 0;
    EACH (file, g->run.unreadable)
        if (++incomplete <= MOST_NAMED_TRACES)
            gate_note_incomplete(g, format_string("%s is left out: %s", file->path, file->problem));
    EACH (process, g->run.processes) {
        const char *reason = why_incomplete(process);
        if (reason && ++incomplete <= MOST_NAMED_TRACES)
            gate_note_incomplete(g, format_string("%s is incomplete: %s", process->path, reason));
        else if (!reason && process->has_windows && ++partial <= MOST_NAMED_TRACES)
            PUSH(g->remarks,
                 format_string("%s covers only a chosen part of its run", process->path));
        abridged += process->analysed_calls < process->calls;
    }
    if (abridged)
        PUSH(g->remarks,
             format_string(
                 "%s abridged, so gains are estimates; see --max-rows",
                 count_phrase((int64_t)abridged, "long trace was", "long traces were").text));
    if (incomplete > MOST_NAMED_TRACES)
        gate_note_incomplete(
            g, format_string("%zu traces in all are incomplete or left out", incomplete));
    if (partial > MOST_NAMED_TRACES)
        PUSH(g->remarks, format_string("%zu traces in all cover only a chosen part", partial));
}

static bool did_cuda_work(const process_result *process)
{
    if (process->kernels == NO_NUMBER)
        return process->calls > 0;
    return process->kernels || process->copies || known_or_zero(process->span);
}

static void add_finding(gate *g, const finding_result *f)
{
    const site_result *cause = finding_cause(f);
    const char *file = arena_keep(&g->memory, normal_path(cause->file));
    PUSH(g->findings, (gated_finding){.finding = f,
                                      .names = {[FIELD_RULE] = f->rule,
                                                [FIELD_FUNCTION] = cause->function,
                                                [FIELD_FILE] = file,
                                                [FIELD_MODULE] = cause->module,
                                                [FIELD_LIBRARY] = cause->library,
                                                [FIELD_API] = cause->api}});
}

/* A folder with no traces in it is a run with no CUDA work, and not bad input. */
static void drop_empty_folders(gate *g, source_list *sources)
{
    source_list kept = {0}, dropped = {0};
    EACH (source, *sources) {
        if (source->is_empty_folder) {
            note_empty(g, format_string("%s: %s", source->path, source->problem));
            PUSH(dropped, *source);
        } else {
            PUSH(kept, *source);
        }
    }
    sources_free(&dropped);
    free(sources->items);
    *sources = kept;
}

/* A misspelt path is a mistake in the job, which no option should make a note of. */
static bool all_exist(char *const *paths, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (access(paths[i], F_OK)) {
            complain("%s: %s", paths[i], strerror(errno));
            return false;
        }
    }
    return true;
}

bool gate_gather(gate *g, char *const *paths, size_t count, const analysis_options *options)
{
    if (!all_exist(paths, count))
        return false;
    source_list sources = sources_find(paths, count);
    drop_empty_folders(g, &sources);
    bool readable = analyse_run(&g->run, &sources, &(result_request){.options = options});
    /* --max-gain is about the whole run, so the figures beside it must be too. */
    g->run.goes_by_steps = false;
    check_coverage(g);
    bool worked = false;
    EACH (process, g->run.processes)
        worked |= did_cuda_work(process);
    EACH (f, g->run.findings)
        add_finding(g, f);
    if (!worked && (sources.count || !count))
        note_empty(g,
                   format_string("no CUDA work was recorded, %s",
                                 count ? "only calls that give the GPU nothing to do"
                                       : "in any process; if there was some, see 'cuwhy doctor'"));
    sources_free(&sources);
    return readable;
}

void gate_free(gate *g)
{
    run_result_free(&g->run);
    arena_free(&g->memory);
    free(g->findings.items);
    baseline_entries_free(&g->entries);
    FREE_STRINGS(g->policy.rules);
    FREE_STRINGS(g->problems);
    FREE_STRINGS(g->remarks);
}
