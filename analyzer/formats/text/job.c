#include "formats/text/job.h"

#include "formats/text/layout.h"
#include "formats/text/parts.h"
#include "formats/wording.h"
#include "result/job/groups.h"

#include <inttypes.h>
#include <string.h>

/* More would push the findings off the first screen. */
enum { MOST_GROUPS = 6, COLUMN_WIDTH = 11 };

const rank_result *busiest_rank(const job_result *job)
{
    const rank_result *busiest = job->ranks.items;
    EACH (rank, job->ranks)
        busiest = rank->own > busiest->own ? rank : busiest;
    return busiest;
}

static void write_busiest_step(FILE *out, const run_result *run, const job_result *job)
{
    const rank_result *busiest = busiest_rank(job);
    const process_result *process = &run->processes.items[busiest->process];
    if (job->steps < 2 || !process->steps.count)
        return;
    text_line(out,
              "A step of rank %" PRId64 ", which has the most work of its own:", busiest->rank);
    text_write_shares_of_step(out, process);
    fputc('\n', out);
}

static void write_heading(FILE *out, const job_result *job)
{
    phrase hosts = {0};
    if (job->hosts != NO_NUMBER)
        hosts = phrase_of(" on %s", count_phrase(job->hosts, "host", "hosts").text);
    phrase pace = phrase_of(", which have no steps in common.");
    if (job->steps)
        pace = phrase_of(" took %s%s%s:", duration_text(job->step).text,
                         job->steps > 1 ? " a step" : "",
                         is_tracer_noticeable(job->step, job->untraced_step) ? " as traced" : "");
    text_paragraph(out, "", "A job of %" PRId64 " ranks%s%s", job->size, hosts.text, pace.text);
}

/* That finding gives the same figures, with their cause. */
static bool lists_exposed_transfers(const run_result *run, const job_result *job, bool all)
{
    EACH (f, run->findings)
        if (!strcmp(f->rule, "exposed-communication") && (all || !f->crowded_out) &&
            job_of_process(run, finding_process(run, f)) == job)
            return true;
    return false;
}

static phrase cell(nanos time)
{
    short_text shown = duration_text(known_or_zero(time));
    const char *text = time == NO_TIME ? "-" : shown.text;
    return phrase_of("%*s%s", MAX(0, COLUMN_WIDTH - text_width(text)), "", text);
}

static void write_groups(FILE *out, const job_result *job, bool all)
{
    rank_groups groups = groups_of_ranks(job);
    text_line(out, "     own work    waiting   transfer   critical path");
    EACH (group, groups) {
        const rank_result *r = group->first;
        phrase share = phrase_of("%d%%", percent_of(group->on_critical_path, job->untraced_step));
        if (all || group - groups.items < MOST_GROUPS)
            text_line(out, "  %s%s%s%16s   %s", cell(r->own).text, cell(r->waiting).text,
                      cell(r->transfer).text, job->untraced_step == NO_TIME ? "-" : share.text,
                      ranks_phrase(group->ranks.items, group->ranks.count).text);
    }
    if (!all && groups.count > MOST_GROUPS)
        text_line(out, "  and %zu more groups of ranks with less work: --all shows each",
                  groups.count - MOST_GROUPS);
    rank_groups_free(&groups);
}

static void write_incomplete(FILE *out, const run_result *run, const job_result *job)
{
    VECTOR(int64_t) ranks = {0};
    EACH (rank, job->ranks)
        if (!run->processes.items[rank->process].complete)
            PUSH(ranks, rank->rank);
    if (ranks.count)
        text_paragraph(out, "note: ", "Records of %s may be missing: --all says why.",
                       ranks_phrase(ranks.items, ranks.count).text);
    free(ranks.items);
}

void text_write_job(FILE *out, const run_result *run, const job_result *job, bool all)
{
    write_busiest_step(out, run, job);
    write_heading(out, job);
    if (job->steps)
        write_groups(out, job, all);
    if (job->exposed != NO_TIME && !lists_exposed_transfers(run, job, all))
        text_paragraph(out, "", "Transfers are exposed for %d%% of a step, and hidden for %d%%.",
                       percent_of(job->exposed, job->step), percent_of(job->hidden, job->step));
    if (job->missing.count)
        text_paragraph(out, "note: ",
                       "There is no trace of %s. Waiting for %s counts as transfer, and gains may "
                       "be too high.",
                       ranks_phrase(job->missing.items, job->missing.count).text,
                       job->missing.count > 1 ? "them" : "it");
    write_incomplete(out, run, job);
    if (job->shares_gpus)
        text_paragraph(
            out, "note: ", "Ranks take turns on one GPU, so only their host work is compared.");
    fputc('\n', out);
}
