#include "formats/text/report.h"

#include "common/map.h"
#include "formats/text/finding.h"
#include "formats/text/job.h"
#include "formats/text/layout.h"
#include "formats/text/parts.h"
#include "formats/text/process.h"
#include "formats/text/streams.h"
#include "formats/verdict.h"
#include "formats/wording.h"
#include "result/shortlist.h"

#include <inttypes.h>

/* The ranks of one node. Further processes are usually more of the same. */
enum { MOST_PROCESSES = 8 };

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

/* It is never wrapped, so that `head -1` gets all of it. */
static void write_verdict(FILE *out, report_verdict v)
{
    text_line(out, "%s.", v.sentence.text);
    if (v.speed.text[0])
        text_line(out, "%s.", v.speed.text);
}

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
        EACH (rank, job->ranks) {
            const process_result *process = &run->processes.items[rank->process];
            bool has_failed = false;
            EACH (failure, process->failures)
                has_failed |= !failure->expected;
            is_spoken_for[rank->process] = !has_failed;
        }
        is_spoken_for[busiest_rank(job)->process] = false;
    }
    return is_spoken_for;
}

/* The times of a job's rank are its job's, unless all are asked for. */
static void write_process(FILE *out, const run_result *run, const process_result *process,
                          text_detail detail)
{
    bool alone = run->processes.count == 1;
    const job_result *job = job_of_process(run, process);
    if (!alone)
        write_process_heading(out, process);
    if (!alone && !job)
        write_verdict(out, verdict_of_process(run, process));
    if (process->span != NO_TIME && (detail.all || !job || job->steps < 2)) {
        text_write_parts(out, process);
        if (alone)
            fputc('\n', out);
        text_write_overlap(out, process, alone || detail.all);
    }
    text_write_caveats(out, process, detail.all);
    /* A process that is alone has these figures at the report's end. */
    if (process->fits_poorly && !alone)
        text_paragraph(out, "note: ", "%s", poor_fit_phrase(process).text);
    if (detail.streams)
        text_write_streams(out, process);
    fputc('\n', out);
}

static void write_processes(FILE *out, const run_result *run, text_detail detail)
{
    bool *is_spoken_for = find_spoken_for(run);
    size_t written = 0, left_out = 0;
    EACH (job, run->jobs) {
        if (job->ranks.count < run->processes.count)
            write_verdict(out, verdict_of_job(run, job));
        text_write_job(out, run, job, detail.all);
    }
    EACH (process, run->processes) {
        bool stands_out = !run->jobs.count && (!process->complete || process->fits_poorly);
        bool is_more = written >= MOST_PROCESSES && !stands_out;
        if ((is_more || is_spoken_for[process - run->processes.items]) && !detail.all &&
            !detail.streams) {
            left_out++;
            continue;
        }
        written++;
        write_process(out, run, process, detail);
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

static void fold_streams(finding_results findings, index_list order, folding *folds)
{
    map first_at = {0}; /* a place in `findings`, from 1 */
    EACH (index, order) {
        const finding_result *f = &findings.items[*index];
        if (!f->shown || f->crowded_out || !f->stream)
            continue;
        size_t first = map_get(&first_at, shortlist_place(f));
        folds[*index].is_folded = first != 0;
        if (first)
            folds[first - 1].others++;
        else
            map_put(&first_at, shortlist_place(f), *index + 1);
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
        gains = phrase_of(", gaining from %s to %s%s", duration_text(f->least_gain).text,
                          duration_text(f->most_gain).text, run->goes_by_steps ? " in all" : "");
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
    index_list order = findings_in_reading_order(run);
    if (!all)
        fold_streams(run->findings, order, folds);
    EACH (index, order) {
        const finding_result *f = &run->findings.items[*index];
        if (!all && !f->shown)
            ++*(f->severity == SEVERITY_WARNING ? &sum.hidden_warnings : &sum.hidden_notes);
        else if (!all && f->crowded_out)
            sum.crowded_out++;
        else if (!folds[*index].is_folded)
            write_finding(out, run, f, folds[*index].others);
    }
    free(order.items);
    free(folds);
    return sum;
}

static phrase hidden_notes_phrase(int64_t count)
{
    if (!count)
        return (phrase){0};
    return phrase_of("%s hidden: --all shows %s.   ", count_phrase(count, "note", "notes").text,
                     count == 1 ? "it" : "them");
}

void text_write_report(FILE *out, const run_result *run, text_detail detail)
{
    report_verdict v = verdict_of_run(run);
    write_verdict(out, v);
    fputc('\n', out);
    write_processes(out, run, detail);
    write_unreadable(out, run, detail.all);
    tally sum = write_findings(out, run, detail.all);
    if (v.gains_overlap)
        text_line(out, "These fixes win back some of the same time, so their gains do not add up.");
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
    phrase closing = hidden_notes_phrase(sum.hidden_notes);
    if (run->processes.count == 1) {
        text_write_basis(out, run->processes.items);
        text_line(out, "%sTrace: %s", closing.text, run->processes.items[0].path);
    } else {
        text_line(out, "%s%zu traces.", closing.text, run->processes.count);
    }
}
