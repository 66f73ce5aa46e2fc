#include "formats/figure.h"

#include "formats/wording.h"

#include <inttypes.h>

/* A cost that is small beside the run can be large beside what the fixes leave of it. */
static pace pace_of(bool per_step, nanos traced, nanos untraced, nanos gain)
{
    gain = MAX(0, MIN(known_or_zero(gain), known_or_zero(untraced)));
    bool matters = untraced > 0 && is_tracer_noticeable(traced - gain, untraced - gain);
    return (pace){per_step, traced, matters ? untraced : traced};
}

static pace pace_of_span(const process_result *process)
{
    return pace_of(false, process->span, process->fits_poorly ? NO_TIME : process->untraced_span,
                   process->listed_gain);
}

pace pace_of_job(const run_result *run, const job_result *job)
{
    if (job->steps && (run->goes_by_steps || job->steps == 1))
        return pace_of(job->steps > 1, job->step, job->fits_poorly ? NO_TIME : job->untraced_step,
                       job->gain_per_step);
    const process_result *longest = &run->processes.items[job->ranks.items->process];
    EACH (rank, job->ranks)
        if (run->processes.items[rank->process].span > longest->span)
            longest = &run->processes.items[rank->process];
    return pace_of_span(longest);
}

pace pace_of_process(const run_result *run, const process_result *process)
{
    const job_result *job = job_of_process(run, process);
    const steps_result *steps = &process->steps;
    if (job && job->steps)
        return pace_of_job(run, job);
    if (!run->goes_by_steps || !has_main_loop(process))
        return pace_of_span(process);
    return pace_of(true, steps->mean, process->fits_poorly ? NO_TIME : steps->untraced,
                   known_or_zero(process->listed_gain) / steps->count);
}

static bool is_per_step(const run_result *run, const finding_result *f)
{
    return run->goes_by_steps && finding_falls_in_steps(finding_process(run, f), f);
}

nanos figure_scale(const run_result *run, const finding_result *f, nanos time)
{
    return time != NO_TIME && is_per_step(run, f) ? finding_per_step(f, time) : time;
}

static figure figure_with(const run_result *run, const finding_result *f, figure_kind kind,
                          nanos time)
{
    const process_result *process = finding_process(run, f);
    figure shown = {kind, figure_scale(run, f, time), is_per_step(run, f), 0};
    pace whole = pace_of_process(run, process);
    if (whole.per_step != shown.per_step)
        whole = pace_of_span(process);
    /* Threads that wait side by side can hold more than there is. */
    shown.time = whole.time > 0 ? MIN(shown.time, whole.time) : shown.time;
    shown.percent = percent_of(shown.time, whole.time);
    return shown;
}

figure figure_of_finding(const run_result *run, const finding_result *f)
{
    if (f->explains)
        return (figure){.kind = FIGURE_NONE};
    if (f->gain == NO_TIME && f->added_gain == NO_TIME && f->held)
        return figure_with(run, f, FIGURE_HELD, f->held);
    figure shown = figure_with(run, f, f->added_gain > f->gain ? FIGURE_ADDED : FIGURE_GAIN,
                               MAX(0, MAX(f->gain, f->added_gain)));
    if (shown.percent)
        return shown;
    bool is_unknown = f->gain == NO_TIME || finding_process(run, f)->fits_poorly;
    return (figure){.kind = is_unknown ? FIGURE_UNKNOWN : FIGURE_NOTHING};
}

static phrase amount_phrase(const run_result *run, figure shown)
{
    return phrase_of("%s%s", duration_text(shown.time).text,
                     shown.per_step       ? " a step"
                     : run->goes_by_steps ? " in all"
                                          : "");
}

phrase figure_phrase(const run_result *run, const finding_result *f)
{
    figure shown = figure_of_finding(run, f);
    if (!shown.time)
        return (phrase){0};
    return phrase_of("%s%s", shown.kind == FIGURE_HELD || f->upper_bound ? "up to " : "",
                     amount_phrase(run, shown).text);
}

/* The figure is what this fix adds, since most of a joint gain can be another fix's. */
static phrase company_phrase(const run_result *run, const finding_result *f)
{
    int64_t others = f->other_fixes ? f->other_fixes : (int64_t)f->needs.count;
    figure alone = figure_with(run, f, FIGURE_GAIN, known_or_zero(f->gain));
    phrase by_itself =
        phrase_of(", and %s alone", alone.percent ? duration_text(alone.time).text : "nothing");
    return phrase_of(" with %s%s",
                     others > 1 ? phrase_of("%" PRId64 " other fixes", others).text : "another fix",
                     f->gain == NO_TIME ? "" : by_itself.text);
}

phrase finding_headline(const run_result *run, const finding_result *f)
{
    figure shown = figure_of_finding(run, f);
    switch (shown.kind) {
    case FIGURE_NONE:
        return phrase_of("%s", f->action);
    case FIGURE_HELD:
        return phrase_of("%s could save up to the %s that it held", f->action,
                         amount_phrase(run, shown).text);
    case FIGURE_UNKNOWN:
        return phrase_of("this trace cannot tell what %s would save", f->action);
    case FIGURE_NOTHING:
        return phrase_of("nothing to gain from %s", f->action);
    default:
        return phrase_of("%s %s save %s %s (%d%%)%s", f->action,
                         finding_process(run, f)->fits_poorly ? "might" : "would",
                         f->upper_bound ? "at most" : "about", amount_phrase(run, shown).text,
                         shown.percent,
                         shown.kind == FIGURE_ADDED ? company_phrase(run, f).text : "");
    }
}

report_section section_of_finding(const finding_result *f)
{
    if (finding_is_about_results(f))
        return SECTION_WRONG_RESULTS;
    return f->severity == SEVERITY_WARNING ? SECTION_WARNINGS : SECTION_NOTES;
}

typedef struct {
    const finding_result *f;
    report_section section;
    figure shown;
} entry;

static int in_reading_order(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    int order = COMPARE(a->section, b->section);
    order = order ? order : COMPARE(b->f->severity, a->f->severity);
    order = order ? order : COMPARE(b->shown.per_step, a->shown.per_step);
    order = order ? order : COMPARE(b->shown.time, a->shown.time);
    order = order ? order : COMPARE(b->f->held, a->f->held);
    return order ? order : COMPARE(a->f, b->f);
}

index_list findings_in_reading_order(const run_result *run)
{
    VECTOR(entry) entries = {0};
    EACH (f, run->findings)
        PUSH(entries, (entry){f, section_of_finding(f), figure_of_finding(run, f)});
    SORT(entries, in_reading_order);
    index_list order = {0};
    EACH (each, entries)
        PUSH(order, (uint32_t)(each->f - run->findings.items));
    free(entries.items);
    return order;
}
