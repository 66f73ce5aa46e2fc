#include "formats/text/trials.h"

#include "formats/text/layout.h"
#include "formats/trials_verdict.h"
#include "formats/wording.h"

#include <math.h>
#include <string.h>

enum { PREDICTED_WIDTH = 9, MEASURED_WIDTH = 9 };

typedef struct {
    int rule, label, measured;
} widths;

/* A time and its spread in one unit, with the digits that the time needs. */
typedef struct {
    short_text time, spread;
    const char *unit;
} figures;

static figures figures_of(nanos time, nanos spread)
{
    static const char *const units[] = {"µs", "ms", "s"};
    double size = fmax(fabs((double)time), (double)known_or_zero(spread)), scale = 1000;
    size_t unit = 0;
    for (; unit + 1 < COUNT_OF(units) && size >= scale * 999.5; unit++)
        scale *= 1000;
    int digits = size / scale < 9.95 ? 1 + (unit == 2) : unit == 2 && size / scale < 99.5;
    double step = pow(10, -digits);
    figures made = {.unit = units[unit]};
    /* Adding zero turns a negative zero into a plain one. */
    snprintf(made.time.text, sizeof made.time.text, "%.*f", digits,
             round((double)time / scale / step) * step + 0.0);
    snprintf(made.spread.text, sizeof made.spread.text, "%.*f", digits,
             ceil((double)known_or_zero(spread) / scale / step) * step);
    return made;
}

phrase measured_phrase(nanos time, nanos spread)
{
    figures shown = figures_of(time, spread);
    return spread == NO_TIME
               ? phrase_of("%s %s", shown.time.text, shown.unit)
               : phrase_of("%s ±%s %s", shown.time.text, shown.spread.text, shown.unit);
}

phrase cause_phrase(const finding_result *f)
{
    site_result place = *finding_cause(f);
    place.function = NULL;
    return site_phrase(&place);
}

/* Made printable first, since that changes its width. */
static phrase label_of(const finding_result *f, bool is_needed, int rule_width)
{
    const char *name = finding_cause(f)->api;
    char *safe = printable(phrase_of("%s%-*s   %s  %s", is_needed ? "+ " : "",
                                     rule_width - (is_needed ? 2 : 0), f->rule,
                                     cause_phrase(f).text, name ? name : "")
                               .text);
    phrase label = phrase_of("%s", safe);
    free(safe);
    return label;
}

phrase measured_cell(const trial_result *trial)
{
    if (trial->measured != NO_TIME)
        return measured_phrase(trial->measured, trial->spread);
    return phrase_of("%s", trial->state == TRIAL_NOT_TRIED     ? "not tried"
                           : trial->state == TRIAL_NOT_APPLIED ? "not applied"
                                                               : "-");
}

static widths measure(const trials_result *tried)
{
    widths w = {.label = (int)strlen("both together"), .measured = MEASURED_WIDTH};
    const finding_result *findings = tried->run->findings.items;
    EACH (trial, tried->trials) {
        w.measured = MAX(w.measured, text_width(measured_cell(trial).text));
        for (size_t i = 0; !trial->is_together && i < trial->findings.count; i++)
            w.rule = MAX(w.rule, text_width(findings[trial->findings.items[i]].rule) + (i ? 2 : 0));
    }
    EACH (trial, tried->trials)
        for (size_t i = 0; !trial->is_together && i < trial->findings.count; i++)
            w.label = MAX(
                w.label, text_width(label_of(&findings[trial->findings.items[i]], i, w.rule).text));
    return w;
}

static void write_row(FILE *out, const widths *w, const char *label, const char *predicted,
                      const char *measured, const char *results)
{
    text_line(out, "  %s%*s   %*s%s   %*s%s   %s", label, w->label - text_width(label), "",
              MAX(0, PREDICTED_WIDTH - text_width(predicted)), "", predicted,
              w->measured - text_width(measured), "", measured, results);
}

static void write_trial(FILE *out, const trials_result *tried, const widths *w,
                        const trial_result *trial)
{
    static const char *const results[] = {
        [TRIAL_NOT_TRIED] = "",     [TRIAL_NOT_APPLIED] = "",    [TRIAL_SAME] = "same",
        [TRIAL_UNSURE] = "unknown", [TRIAL_CHANGED] = "CHANGED", [TRIAL_CRASHED] = "CRASHED",
        [TRIAL_HUNG] = "HUNG"};
    const finding_result *findings = tried->run->findings.items;
    phrase label = trial->is_together
                       ? phrase_of("%s together", trial->findings.count == 2 ? "both" : "all")
                       : label_of(&findings[trial->findings.items[0]], false, w->rule);
    write_row(out, w, label.text,
              trial->predicted == NO_TIME ? "-" : duration_text(trial->predicted).text,
              measured_cell(trial).text, results[trial->state]);
    for (size_t i = 1; !trial->is_together && i < trial->findings.count; i++)
        text_line(out, "  %s", label_of(&findings[trial->findings.items[i]], true, w->rule).text);
    if (trial->reason.text[0])
        text_paragraph(out, "      ", "(%s)", trial->reason.text);
}

phrase baseline_phrase(const trials_result *tried)
{
    if (tried->baseline == NO_TIME)
        return phrase_of("Plain: not timed");
    figures shown = figures_of(tried->baseline, tried->baseline_spread);
    return phrase_of(
        "Plain: %s %s (%s%s)", shown.time.text, shown.unit,
        count_phrase(tried->plain_runs, "run", "runs").text,
        tried->baseline_spread == NO_TIME ? "" : phrase_of(", ±%s", shown.spread.text).text);
}

const char *const race_verdict_words[] = {[VERDICT_UNTESTED] = "Untested",
                                          [VERDICT_NO_DIFFERENCE] = "No difference",
                                          [VERDICT_CONFIRMED] = "Confirmed"};

static void write_race(FILE *out, const finding_result *f, const race_result *tested)
{
    text_line(out, "  %s", label_of(f, false, 0).text);
    text_paragraph(out, "    ", "%s: %s.", race_verdict_words[tested->verdict],
                   tested->reason.text);
}

static bool has_untried_note(const trials_result *tried)
{
    int64_t untried = 0;
    EACH (f, tried->run->findings)
        untried += is_note_worth_trying(f);
    EACH (trial, tried->trials)
        if (is_note_worth_trying(&tried->run->findings.items[trial->findings.items[0]]))
            return false;
    return untried > 0;
}

void text_write_trials(FILE *out, const trials_result *tried)
{
    text_paragraph(out, "", "%s.", verdict_of_trials(tried).sentence.text);
    fputc('\n', out);
    text_line(out, "%s.", baseline_phrase(tried).text);
    widths w = measure(tried);
    if (tried->trials.count)
        write_row(out, &w, "", "predicted", "measured", "results");
    else
        text_line(out, "The trace has no warning.");
    EACH (trial, tried->trials)
        write_trial(out, tried, &w, trial);
    if (has_untried_note(tried))
        text_line(out, "--all also tries the notes that have a gain.");
    if (tried->races.count)
        fputs("\nRaces:\n", out);
    EACH (tested, tried->races)
        write_race(out, &tried->run->findings.items[tested->finding], tested);
    if (tried->caveats.count)
        fputc('\n', out);
    EACH (caveat, tried->caveats)
        text_paragraph(out, "", "%s", caveat->text);
}
