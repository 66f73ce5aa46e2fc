#include "formats/text/comparison.h"

#include "formats/text/layout.h"
#include "formats/verdict.h"
#include "formats/wording.h"

#include <inttypes.h>

phrase saving_phrase(nanos gain, nanos span)
{
    return phrase_of("%s (%d%%) %s", duration_text(llabs(gain)).text, percent_of(llabs(gain), span),
                     gain < 0 ? "slower" : "faster");
}

static phrase amount_phrase(const compared_run *side)
{
    phrase amount = side->steps ? count_phrase(side->steps->count, "step", "steps")
                                : count_phrase(side->kernels, "kernel", "kernels");
    return phrase_of("%s in %s%s", amount.text, duration_text(side->measured).text,
                     side->complete ? "" : " (incomplete)");
}

phrase no_gain_phrase(const comparison *c)
{
    if (c->before.measured == NO_TIME || c->after.measured == NO_TIME)
        return phrase_of("unknown, since a run has no GPU times");
    if (comparison_lacks_files(c))
        return phrase_of("unknown, since a part of a run cannot be read");
    return phrase_of("the runs did different amounts of work: %s before, and %s after",
                     amount_phrase(&c->before).text, amount_phrase(&c->after).text);
}

static void write_real_gain(FILE *out, const comparison *c)
{
    if (!c->same_work)
        text_paragraph(out, "real:      ", "%s", no_gain_phrase(c).text);
    else
        text_line(out, "real:      %s, from %s to %s",
                  saving_phrase(c->real_gain, c->before.measured).text,
                  duration_text(c->before.measured).text, duration_text(c->after.measured).text);
}

static void write_gain_per_step(FILE *out, const comparison *c)
{
    nanos step = c->before.measured_step;
    phrase predicted = {0};
    if (c->predicted_gain_per_step != NO_TIME)
        predicted =
            phrase_of("; predicted %s", saving_phrase(c->predicted_gain_per_step, step).text);
    text_line(out, "per step:  %s, from %s to %s%s",
              saving_phrase(c->real_gain_per_step, step).text, duration_text(step).text,
              duration_text(c->after.measured_step).text, predicted.text);
}

static void write_gains(FILE *out, const comparison *c)
{
    write_real_gain(out, c);
    if (c->predicted_gain != NO_TIME)
        text_line(out, "predicted: %s", saving_phrase(c->predicted_gain, c->before.measured).text);
    else if (c->same_work)
        text_line(out, "predicted: nothing, since no finding with a known gain was fixed");
    if (c->real_gain_per_step != NO_TIME)
        write_gain_per_step(out, c);
    nanos left = 0;
    EACH (process, c->after.run->processes)
        left = MAX(left, job_of_process(c->after.run, process) ? process->total_gain
                                                               : process->listed_gain);
    if (percent_of(left, c->after.measured) > 0)
        text_line(out, "left:      %s more, from the findings that remain",
                  duration_text(left).text);
}

static void add_caveats(caveat_list *all, const char *name, const compared_run *side)
{
    EACH (file, side->run->unreadable)
        PUSH(*all, format_string("%s: left out %s: %s", name, file->path, file->problem));
    if (!side->complete)
        PUSH(*all, format_string("%s: a trace is incomplete, so findings may be missing", name));
    if (side->span == NO_TIME)
        PUSH(*all, format_string("%s: without GPU times, many rules find nothing", name));
    if (side->fits_poorly)
        PUSH(*all,
             format_string("%s: the model does not fit this run, so its gains are unsure", name));
    if (side->is_abridged)
        PUSH(*all,
             format_string("%s: a long trace was abridged, so its gains are estimates", name));
    if (side->scope)
        PUSH(*all, format_string("%s: only %s", name, side->scope));
    if (side->run->processes.count > 1)
        PUSH(*all, format_string("%s: the time is that of the longest of %zu processes", name,
                                 side->run->processes.count));
}

caveat_list comparison_caveats(const comparison *c)
{
    caveat_list all = {0};
    add_caveats(&all, "before", &c->before);
    add_caveats(&all, "after", &c->after);
    if (c->same_work && c->before.kernels != c->after.kernels)
        PUSH(all, format_string("the runs may not do the same work: %" PRId64
                                " kernels before, %" PRId64 " after",
                                c->before.kernels, c->after.kernels));
    return all;
}

phrase state_phrase(const finding_result *f)
{
    phrase joint = {0};
    if (f->joint_gain != NO_TIME)
        joint = phrase_of(" (%s with other fixes)", duration_text(f->joint_gain).text);
    return phrase_of("%s, %s, gain %s%s", severity_names[f->severity], calls_phrase(f).text,
                     f->most_gain == NO_TIME ? "unknown" : duration_text(f->most_gain).text,
                     joint.text);
}

/* Returns how many notes it left out. */
static int64_t write_group(FILE *out, const comparison *c, change_kind kind, bool all)
{
    int64_t hidden = 0, written = 0;
    EACH (pair, c->findings[kind]) {
        const finding_result *latest = pair->after ? pair->after : pair->before;
        const finding_result *earlier = pair->after ? pair->before : NULL;
        if (!all && !latest->shown && !(earlier && earlier->shown)) {
            hidden += latest->severity == SEVERITY_NOTE;
            continue;
        }
        if (!written++)
            fprintf(out, "\n%s:\n", change_kind_names[kind]);
        text_line(out, "  %s at %s", latest->rule, site_phrase(finding_cause(latest)).text);
        if (earlier)
            text_line(out, "    was: %s", state_phrase(earlier).text);
        text_line(out, "    %s%s", earlier ? "now: " : "", state_phrase(latest).text);
    }
    return hidden;
}

void text_write_comparison(FILE *out, const comparison *c, bool all)
{
    text_line(out, "%s.", verdict_of_comparison(c).text);
    fputc('\n', out);
    write_gains(out, c);
    caveat_list caveats = comparison_caveats(c);
    EACH (caveat, caveats)
        text_paragraph(out, "note: ", "%s", *caveat);
    FREE_STRINGS(caveats);
    int64_t hidden = 0;
    for (change_kind kind = 0; kind < CHANGE_KIND_COUNT; kind++)
        hidden += write_group(out, c, kind, all);
    for (change_kind kind = 0; kind < CHANGE_KIND_COUNT; kind++)
        fprintf(out, "%s%zu %s", kind ? ", " : "\n", c->findings[kind].count,
                change_kind_names[kind]);
    if (hidden)
        fprintf(out, "; --all shows %s", count_phrase(hidden, "hidden note", "hidden notes").text);
    fputc('\n', out);
}
