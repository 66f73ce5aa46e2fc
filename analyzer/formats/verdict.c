#include "formats/verdict.h"

#include "formats/outlook.h"
#include "formats/wording.h"
#include "rules/hangs.h"
#include "rules/significance.h"

#include <inttypes.h>
#include <string.h>

const char *const verdict_kind_names[] = {VERDICT_KINDS(CUWHY_NAME)};

/* What a verdict is about. */
typedef struct {
    const run_result *run;
    bool *has_process; /* by process of the run */
    bool *has_finding; /* by finding of the run */
    size_t processes, unreadable;
} subject;

#define EACH_PROCESS(each, s) \
    EACH (each, (s)->run->processes) \
        if ((s)->has_process[each - (s)->run->processes.items])

static subject empty_subject(const run_result *run)
{
    return (subject){.run = run,
                     .has_process = NEW_ARRAY(bool, run->processes.count),
                     .has_finding = NEW_ARRAY(bool, run->findings.count)};
}

/* A finding that is a warning in another process may be a hidden note in this one. */
static void include(subject *s, size_t index)
{
    const process_result *process = &s->run->processes.items[index];
    s->has_process[index] = true;
    s->processes++;
    for (size_t own = 0; own < process->findings.count; own++)
        s->has_finding[process->in_run.items[own]] |= process->findings.items[own].shown;
}

typedef struct {
    int64_t races, others;
    const finding_result *stuck; /* the first */
} fault_count;

static fault_count count_faults(const subject *s, index_list order, severity level)
{
    fault_count found = {0};
    EACH (index, order) {
        const finding_result *f = &s->run->findings.items[*index];
        if (!s->has_finding[*index] || f->severity != level || !finding_is_about_results(f))
            continue;
        if (!strcmp(f->rule, "stuck"))
            found.stuck = found.stuck ? found.stuck : f;
        else if (!strcmp(f->rule, "unordered-access") || !strcmp(f->rule, "host-access"))
            found.races++;
        else
            found.others++;
    }
    return found;
}

static phrase joined(phrase list, const char *joint, phrase next)
{
    return phrase_of("%s%s%s", list.text, list.text[0] && next.text[0] ? joint : "", next.text);
}

static phrase counted(int64_t count, const char *one, const char *many)
{
    return count ? count_phrase(count, one, many) : (phrase){0};
}

/* Only a finding about a whole job is proven. It names the ranks that strayed. */
static bool is_about_ranks(const finding_result *stuck)
{
    return stuck->confidence == CONFIDENCE_PROVEN;
}

/* Ranks can ask for different collectives, and still go on. */
static bool has_hung(const finding_result *stuck)
{
    return stuck->severity == SEVERITY_ERROR &&
           (!is_about_ranks(stuck) || stuck->held >= STUCK_AFTER);
}

static phrase stuck_phrase(const finding_result *stuck)
{
    const char *state = has_hung(stuck)                     ? "Hung"
                        : stuck->severity == SEVERITY_ERROR ? "Out of step"
                                                            : "Possibly hung";
    if (is_about_ranks(stuck))
        return phrase_of("%s: %s", state, stuck->action);
    bool may_be_long = has_hung(stuck) && stuck->confidence == CONFIDENCE_INFERRED;
    return phrase_of("%s in %s%s", state, finding_cause(stuck)->api,
                     may_be_long ? ", unless its work is meant to take that long" : "");
}

static bool judge_faults(report_verdict *v, const subject *s, index_list order)
{
    fault_count sure = count_faults(s, order, SEVERITY_ERROR);
    fault_count unsure = count_faults(s, order, SEVERITY_NOTE);
    const phrase parts[] = {
        counted(sure.races, "race", "races"),
        counted(sure.others, "ordering error", "ordering errors"),
        counted(unsure.races, "possible race", "possible races"),
        counted(unsure.others, "possible ordering error", "possible ordering errors")};
    phrase found = {0}, last = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i].text[0]) {
            found = joined(found, ", ", last);
            last = parts[i];
        }
    }
    found = joined(found, " and ", last);
    if (found.text[0])
        found = phrase_of("%s found", found.text);
    const finding_result *stuck = sure.stuck ? sure.stuck : unsure.stuck;
    v->sentence = joined(stuck ? stuck_phrase(stuck) : (phrase){0}, "; ", found);
    v->kind = sure.stuck && has_hung(sure.stuck)        ? VERDICT_HUNG
              : sure.stuck || sure.races || sure.others ? VERDICT_ERRORS
                                                        : VERDICT_POSSIBLE_ERRORS;
    return v->sentence.text[0];
}

/* The process of the first warning, or else the one that took longest. */
static const process_result *find_lead(const subject *s, index_list order)
{
    EACH (index, order) {
        const finding_result *f = &s->run->findings.items[*index];
        if (f->severity == SEVERITY_WARNING && f->shown && !f->crowded_out &&
            s->has_process[f->process])
            return finding_process(s->run, f);
    }
    const process_result *lead = NULL;
    EACH_PROCESS (process, s)
        lead = !lead || process->span > lead->span ? process : lead;
    return lead;
}

static bool lacks_most_records(const process_result *process)
{
    return process->cupti_lasted &&
           process->dropped_records > (process->kernels + process->copies) / 2;
}

static int64_t failed_calls(const subject *s)
{
    int64_t count = 0;
    EACH_PROCESS (process, s)
        EACH (failure, process->failures)
            count += failure->expected ? 0 : failure->count;
    return count;
}

static int64_t shown_warnings(const subject *s)
{
    int64_t count = 0;
    for (size_t i = 0; i < s->run->findings.count; i++)
        count += s->has_finding[i] && s->run->findings.items[i].severity == SEVERITY_WARNING;
    return count;
}

static phrase untimed_phrase(const subject *s, const process_result *lead)
{
    if (shown_warnings(s))
        return phrase_of("%s; without GPU times, what a fix would save is unknown",
                         count_phrase(shown_warnings(s), "warning", "warnings").text);
    if (lead->scope && (lead->kernels > 0 || lead->copies > 0))
        return phrase_of("No GPU work was issued in that part of the run");
    if (lead->cupti_lasted && !lead->kernels && !lead->copies)
        return phrase_of("No GPU work was recorded");
    return phrase_of("No GPU times, so speed cannot be judged");
}

/* The least share of a step for which a GPU worked; 0 unless each is the limit of its process. */
static int gpu_bound_percent(const subject *s)
{
    int least = 100;
    EACH_PROCESS (process, s) {
        int busy = percent_of(process->steps.gpu_work, process->steps.mean);
        if (process->span != NO_TIME)
            least = MIN(least, process->gpu_is_limit ? busy : 0);
    }
    return least;
}

/* Names the process that the figures are of, if there are others beside it and its job. */
static phrase whose_phrase(const report_verdict *v, const subject *s)
{
    if (s->processes == (v->job ? v->job->ranks.count : 1))
        return (phrase){0};
    if (v->job)
        return phrase_of("The job of %" PRId64 " ranks: ", v->job->size);
    return phrase_of("Process %" PRId64 ", one of %zu: ", known_or_zero(v->process->pid),
                     s->processes);
}

/* A fix that gains may be a note, as when its calls may be only set-up. */
static phrase note_clause(const subject *s)
{
    int most = 0;
    for (size_t i = 0; i < s->run->findings.count; i++) {
        const finding_result *f = &s->run->findings.items[i];
        figure shown = figure_of_finding(s->run, f);
        if (s->has_finding[i] && !f->crowded_out && shown.kind == FIGURE_GAIN)
            most = MAX(most, shown.percent);
    }
    return most > SIGNIFICANT_PERCENT ? phrase_of("; a note's fix could save %d%%", most)
                                      : (phrase){0};
}

/* Where nothing is listed as a warning. */
static verdict_kind judge_calm(phrase *sentence, const report_verdict *v, const subject *s)
{
    int64_t failed = failed_calls(s);
    if (failed) {
        *sentence = phrase_of("%s failed", count_phrase(failed, "CUDA call", "CUDA calls").text);
        return VERDICT_FAILED_CALLS;
    }
    if (gpu_bound_percent(s)) {
        *sentence =
            phrase_of("Nothing to gain: the GPU was busy %d%% of each step", gpu_bound_percent(s));
        return VERDICT_GPU_BOUND;
    }
    *sentence = phrase_of("No warnings: %s%s%s", pace_phrase(v->pace).text,
                          whose_phrase(v, s).text[0] ? ", in the longest process" : "",
                          note_clause(s).text);
    return VERDICT_CLEAN;
}

static verdict_kind judge_speed(phrase *sentence, report_verdict *v, const subject *s)
{
    const process_result *lead = v->process;
    if (lacks_most_records(lead)) {
        *sentence = phrase_of("Too many records are missing to judge this run");
        return VERDICT_INCOMPLETE;
    }
    if (lead->span == NO_TIME) {
        *sentence = untimed_phrase(s, lead);
        return failed_calls(s) ? judge_calm(sentence, v, s) : VERDICT_NO_GPU_TIMES;
    }
    outlook o = outlook_of(s->run, v->job, lead);
    v->pace = o.pace;
    if (v->job ? v->job->fits_poorly : lead->fits_poorly) {
        phrase warnings = counted(shown_warnings(s), "warning", "warnings");
        *sentence = phrase_of("%s%s; gains are unsure, since the model does not fit this run",
                              whose_phrase(v, s).text,
                              joined(pace_phrase(o.pace), ", and ", warnings).text);
        return VERDICT_POOR_FIT;
    }
    if (!o.fixes && !o.unknown)
        return judge_calm(sentence, v, s);
    v->fixes = o.fixes;
    v->gains_overlap = o.gains_overlap;
    v->with_fixes = o.fixes ? o.pace.time - o.gain : NO_TIME;
    *sentence = phrase_of("%s%s", whose_phrase(v, s).text, outlook_phrase(&o).text);
    return o.fixes ? VERDICT_GAIN : VERDICT_UNKNOWN_GAIN;
}

/* What the sentence does not cover. A verdict without it would claim too much. */
static phrase reservation(const report_verdict *v, const subject *s)
{
    if (s->unreadable)
        return phrase_of("%zu of %zu traces cannot be read", s->unreadable,
                         s->unreadable + s->processes);
    if (v->job && v->job->missing.count)
        return phrase_of("there is no trace of %s",
                         ranks_phrase(v->job->missing.items, v->job->missing.count).text);
    if (v->kind < VERDICT_GAIN)
        return (phrase){0};
    bool is_complete = true, is_unmatched = false;
    int64_t unjudged = 0;
    EACH_PROCESS (process, s) {
        is_complete &= process->complete && !process->stopped_early &&
                       (process->span == NO_TIME || process->cupti_lasted);
        const job_result *job = job_of_process(s->run, process);
        is_unmatched |=
            process->has_collectives && !(job && job->collectives && job->untraced_step != NO_TIME);
        unjudged += process->fits_poorly || (process->span == NO_TIME && !process->cupti_lasted);
    }
    if (!is_complete)
        return phrase_of("the recording is incomplete");
    if (unjudged)
        return phrase_of("%" PRId64 " of %zu processes cannot be judged", unjudged, s->processes);
    if (is_unmatched)
        return phrase_of("not all waits for other ranks are judged");
    int64_t failed = v->kind == VERDICT_FAILED_CALLS ? 0 : failed_calls(s);
    return counted(failed, "CUDA call failed", "CUDA calls failed");
}

static report_verdict judge(subject *s, bool is_for_jobs)
{
    index_list order = findings_in_reading_order(s->run);
    report_verdict v = {.kind = VERDICT_INCOMPLETE,
                        .sentence = phrase_of("No process was traced"),
                        .process = find_lead(s, order),
                        .pace = {false, NO_TIME, NO_TIME},
                        .with_fixes = NO_TIME};
    if (v.process) {
        v.job = is_for_jobs ? job_of_process(s->run, v.process) : NULL;
        phrase speed;
        verdict_kind kind = judge_speed(&speed, &v, s);
        bool has_warnings = kind == VERDICT_GAIN || kind == VERDICT_UNKNOWN_GAIN;
        if (!judge_faults(&v, s, order)) {
            v.kind = kind;
            v.sentence = speed;
        } else if (has_warnings && v.kind != VERDICT_HUNG) {
            v.speed = speed;
        }
        v.sentence = joined(v.sentence, ", but ", reservation(&v, s));
    }
    free(order.items);
    free(s->has_process);
    free(s->has_finding);
    return v;
}

report_verdict verdict_of_run(const run_result *run)
{
    subject s = empty_subject(run);
    for (size_t index = 0; index < run->processes.count; index++)
        include(&s, index);
    s.unreadable = run->unreadable.count;
    return judge(&s, true);
}

report_verdict verdict_of_job(const run_result *run, const job_result *job)
{
    subject s = empty_subject(run);
    EACH (rank, job->ranks)
        include(&s, rank->process);
    return judge(&s, true);
}

report_verdict verdict_of_process(const run_result *run, const process_result *process)
{
    subject s = empty_subject(run);
    include(&s, (size_t)(process - run->processes.items));
    return judge(&s, false);
}
