/* Which findings are warnings, and which of the others are still worth showing. */
#include "rules/rule.h"

/* A device on which less of the busy time overlapped looks serial on a timeline. */
enum { LOOKS_SERIAL_PERCENT = 10 };
/* A user who sees calls take this share of such a run will suspect them, and wants an answer. */
enum { CONSPICUOUS_PERCENT = 25 };

/* A script's loop is mostly cut short for tracing, so its real runs repay far more. */
static bool costs_more_than_it_gains(const survey *run, const finding *f)
{
    nanos gain = best_gain(&f->payoff);
    return gain != NO_TIME && f->one_off >= gain && !f->can_avoid_one_off &&
           !is_python_call(run->m, f->example) && run->t->windows.count == 1;
}

static bool is_worth_acting_on(const survey *run, const finding *f)
{
    nanos worth = best_gain(&f->payoff) == NO_TIME ? f->held : best_gain(&f->payoff);
    return is_significant(run, worth) && worth >= LEAST_GAIN && !f->excuse && !f->is_covered;
}

static severity severity_of(const survey *run, const finding *f)
{
    if (f->rule->purpose == RULE_FINDS_FAULT)
        return f->fault == FAULT_LIKELY ? SEVERITY_ERROR : SEVERITY_NOTE;
    bool is_optional = f->outside_timing || costs_more_than_it_gains(run, f);
    return is_worth_acting_on(run, f) && !is_optional ? SEVERITY_WARNING : SEVERITY_NOTE;
}

static bool is_conspicuous(const survey *run, const finding *f)
{
    uint32_t on = device_of_stream(run->t, run->t->calls.items[f->example].stream);
    const device_usage *used = &run->usage.devices[on];
    return run->m->host.working_streams > 1 &&
           used->overlapped * (100 / LOOKS_SERIAL_PERCENT) < used->busy &&
           f->held * (100 / CONSPICUOUS_PERCENT) > model_span(run->m);
}

/* A note is shown if it says why streams that could have overlapped did not. */
static bool is_shown(const survey *run, const finding *f, bool any_warning)
{
    if (f->payoff.folded || f->is_covered || f->excuse)
        return false;
    if (f->rule->purpose == RULE_FINDS_FAULT)
        return f->fault != FAULT_UNLIKELY;
    if (is_worth_acting_on(run, f) || (!has_gpu_times(run->m) && !f->held))
        return true;
    if (!is_significant(run, f->held))
        return false;
    return f->remedy == REMEDY_NONE ||
           (!any_warning && (f->rule->explains_one_stream || is_conspicuous(run, f)));
}

void judge_findings(const survey *run, finding_list *findings)
{
    bool any_warning = false;
    EACH (f, *findings) {
        f->verdict.severity = severity_of(run, f);
        any_warning |= f->verdict.severity == SEVERITY_WARNING;
    }
    EACH (f, *findings)
        f->verdict.shown = is_shown(run, f, any_warning);
}
