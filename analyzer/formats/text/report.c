#include "formats/text/report.h"

#include "common/map.h"
#include "formats/text/finding.h"
#include "formats/text/job.h"
#include "formats/text/layout.h"
#include "formats/text/process.h"
#include "formats/text/streams.h"
#include "formats/wording.h"
#include "result/ranking.h"

#include <inttypes.h>

/* The ranks of one node. Further processes are usually more of the same. */
enum { MOST_PROCESSES = 8 };

typedef enum { SECTION_WRONG_RESULTS, SECTION_WARNINGS, SECTION_NOTES, SECTION_COUNT } section;

/* Streams that one loop feeds each have their own finding, on the same line. The first of those is
 * written, and the others are folded into it. */
typedef struct {
    bool is_folded;
    int64_t others; /* folded into this one */
} folding;

/* What the last lines of the report say about its findings. */
typedef struct {
    int64_t hidden_warnings, hidden_notes, crowded_out;
} tally;

static void write_process_heading(FILE *out, const process_result *process)
{
    text_line(out, "== %s: process %" PRId64 "%s ==", process->path, known_or_zero(process->pid),
              process->rank == NO_NUMBER ? "" : phrase_of(", rank %" PRId64, process->rank).text);
}

/* The job's table speaks for its ranks, except for what went wrong in one. */
static bool *find_spoken_for(const run_result *run)
{
    bool *is_spoken_for = NEW_ARRAY(bool, run->processes.count);
    EACH (job, run->jobs) {
        const rank_result *busiest = job->ranks.items;
        EACH (rank, job->ranks) {
            const process_result *process = &run->processes.items[rank->process];
            bool has_failed = false;
            EACH (failure, process->failures)
                has_failed |= !failure->expected;
            is_spoken_for[rank->process] = !has_failed;
            busiest = rank->own > busiest->own ? rank : busiest;
        }
        is_spoken_for[busiest->process] = false;
    }
    return is_spoken_for;
}

static void write_processes(FILE *out, const run_result *run, text_detail detail)
{
    bool alone = run->processes.count == 1;
    bool *is_spoken_for = find_spoken_for(run);
    size_t written = 0, left_out = 0;
    EACH (job, run->jobs)
        text_write_job(out, run, job, detail.all);
    EACH (process, run->processes) {
        bool stands_out = !run->jobs.count && (!process->complete || process->fits_poorly);
        bool is_more = written >= MOST_PROCESSES && !stands_out;
        if ((is_more || is_spoken_for[process - run->processes.items]) && !detail.all &&
            !detail.streams) {
            left_out++;
            continue;
        }
        written++;
        if (!alone)
            write_process_heading(out, process);
        text_write_process(out, process, alone || detail.all, detail.all);
        if (detail.streams)
            text_write_streams(out, process);
        fputc('\n', out);
    }
    if (left_out)
        fprintf(out, "And %s: --all shows each.\n\n",
                count_phrase((int64_t)left_out, "more process", "more processes").text);
    free(is_spoken_for);
}

static void write_unreadable(FILE *out, const run_result *run, bool all)
{
    size_t count = run->unreadable.count, named = all ? count : MIN(count, MOST_PROCESSES);
    for (size_t i = 0; i < named; i++)
        text_line(out, "Left out %s: %s.", run->unreadable.items[i].path,
                  run->unreadable.items[i].problem);
    if (named < count)
        text_line(out, "And %zu more that cannot be read: --all names each.", count - named);
    if (count)
        fputc('\n', out);
}

/* The ranking puts whatever has no gain last, which would bury a possible race among the notes. */
static section section_of(const finding_result *f)
{
    if (finding_is_about_results(f))
        return SECTION_WRONG_RESULTS;
    return f->severity == SEVERITY_WARNING ? SECTION_WARNINGS : SECTION_NOTES;
}

static void fold_streams(finding_results findings, folding *folds)
{
    map first_at = {0}; /* a place in `findings`, from 1 */
    for (size_t i = 0; i < findings.count; i++) {
        const finding_result *f = &findings.items[i];
        if (!f->shown || f->crowded_out || !f->stream)
            continue;
        uint64_t key =
            hash_text(hash_text(f->severity, f->rule), site_phrase(finding_cause(f)).text);
        size_t first = map_get(&first_at, key);
        folds[i].is_folded = first != 0;
        if (first)
            folds[first - 1].others++;
        else
            map_put(&first_at, key, i + 1);
    }
    map_free(&first_at);
}

static void write_spread(FILE *out, const run_result *run, const finding_result *f)
{
    phrase gains = {0};
    if (f->ranks.count && run->jobs.count) {
        text_line(out, "  in:   %s", ranks_phrase(f->ranks.items, f->ranks.count).text);
        return;
    }
    if (f->least_gain != NO_TIME && f->processes > 1)
        gains = phrase_of(", gaining from %s to %s", duration_text(f->least_gain).text,
                          duration_text(f->most_gain).text);
    text_line(out, "  in:   %" PRId64 " of %zu processes%s", f->processes, run->processes.count,
              gains.text);
}

static void write_finding(FILE *out, const run_result *run, const finding_result *f, int64_t folded)
{
    text_write_finding(out, run, f);
    if (folded)
        text_line(out,
                  "  also: on this line in %s, with a gain of its own in each; --all shows them",
                  count_phrase(folded, "more stream", "more streams").text);
    if (run->processes.count > 1)
        write_spread(out, run, f);
    text_write_picture(out, f);
    fputc('\n', out);
}

static tally write_findings(FILE *out, const run_result *run, bool all)
{
    tally sum = {0};
    folding *folds = NEW_ARRAY(folding, run->findings.count);
    if (!all)
        fold_streams(run->findings, folds);
    index_list order = ranking_select(run->findings, true, ranking_by_worth);
    for (section part = 0; part < SECTION_COUNT; part++) {
        EACH (index, order) {
            const finding_result *f = &run->findings.items[*index];
            if (section_of(f) != part || folds[*index].is_folded)
                continue;
            if (!all && !f->shown) {
                ++*(part == SECTION_WARNINGS ? &sum.hidden_warnings : &sum.hidden_notes);
                continue;
            }
            if (!all && f->crowded_out)
                sum.crowded_out++;
            else
                write_finding(out, run, f, folds[*index].others);
        }
    }
    free(order.items);
    free(folds);
    return sum;
}

static phrase closing_phrase(const run_result *run, int64_t hidden_notes)
{
    EACH (process, run->processes)
        if (process->kernels > 0 &&
            process->dropped_records > (process->kernels + process->copies) / 2)
            return phrase_of("Too many records are missing to judge this run.   ");
    if (hidden_notes)
        return phrase_of("%s hidden: --all shows %s.   ",
                         count_phrase(hidden_notes, "note", "notes").text,
                         hidden_notes == 1 ? "it" : "them");
    bool all_clear = true;
    EACH (f, run->findings)
        all_clear &= section_of(f) == SECTION_NOTES;
    return phrase_of("%s", all_clear ? "No warnings.   " : "");
}

void text_write_report(FILE *out, const run_result *run, text_detail detail)
{
    write_unreadable(out, run, detail.all);
    write_processes(out, run, detail);
    tally sum = write_findings(out, run, detail.all);
    if (sum.crowded_out)
        text_line(out, "%s worth less than those above: --all shows %s.",
                  count_phrase(sum.crowded_out, "more finding is", "more findings are").text,
                  sum.crowded_out == 1 ? "it" : "them");
    if (sum.hidden_warnings)
        text_line(
            out, "%s in the joint gains above: --all shows each.",
            count_phrase(sum.hidden_warnings, "more warning shares", "more warnings share").text);
    bool lacks_lines = false;
    EACH (process, run->processes)
        lacks_lines |= process->lacks_lines;
    if (lacks_lines)
        text_line(out, "Some sites have no source line. Build with -g, which does not slow the "
                       "code, to get them.");
    phrase closing = closing_phrase(run, sum.hidden_notes);
    if (run->processes.count == 1) {
        text_write_basis(out, run->processes.items);
        text_line(out, "%sTrace: %s", closing.text, run->processes.items[0].path);
    } else {
        text_line(out, "%s%zu traces.", closing.text, run->processes.count);
    }
}
