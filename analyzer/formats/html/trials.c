/* The page of `cuwhy try`. */
#include "formats/html/measured.h"

#include "formats/text/trials.h"
#include "formats/trials_verdict.h"
#include "formats/verdict.h"
#include "formats/wording.h"

static const struct {
    const char *results, *on_card, *style;
} states[] = {[TRIAL_NOT_TRIED] = {"", "Not tried", "note"},
              [TRIAL_NOT_APPLIED] = {"", "Not applied", "note"},
              [TRIAL_SAME] = {"same", "with the same results", ""},
              [TRIAL_UNSURE] = {"unknown", "but not all results could be compared", "warning"},
              [TRIAL_CHANGED] = {"changed", "Tried: it changed the results", "error"},
              [TRIAL_CRASHED] = {"crashed", "Tried: the program crashed", "error"},
              [TRIAL_HUNG] = {"hung", "Tried: the program hung", "error"}};

static const finding_result *finding_of(const trials_result *tried, uint32_t index)
{
    return &tried->run->findings.items[index];
}

static phrase label_of(const trials_result *tried, const trial_result *trial)
{
    if (trial->is_together)
        return phrase_of("%s together", trial->findings.count == 2 ? "both" : "all");
    phrase label = {0};
    EACH (index, trial->findings)
        label = phrase_of("%s%s%s at %s", label.text, label.text[0] ? "\n+ " : "",
                          finding_of(tried, *index)->rule,
                          cause_phrase(finding_of(tried, *index)).text);
    return label;
}

/* A card's own figure may be for a step, so this one repeats the prediction for the whole run. */
static phrase card_phrase(const trial_result *trial)
{
    if (trial->measured == NO_TIME)
        return phrase_of("%s%s%s",
                         trial_is_sound(trial->state) ? "Tried" : states[trial->state].on_card,
                         trial->reason.text[0] ? ": " : "", trial->reason.text);
    phrase others = {0}, predicted = {0};
    if (trial->findings.count > 1)
        others = phrase_of(
            " with %s",
            count_phrase((int64_t)trial->findings.count - 1, "other fix", "other fixes").text);
    if (trial->predicted != NO_TIME)
        predicted = phrase_of(" (predicted %s)", duration_text(trial->predicted).text);
    return phrase_of("Measured gain%s: %s a run%s, %s%s", others.text,
                     measured_phrase(trial->measured, trial->spread).text, predicted.text,
                     states[trial->state].on_card, trial->proven ? "" : "; not proven");
}

static void add_trial(json_t *data, json_t *rows, const trials_result *tried,
                      const trial_result *trial)
{
    const char *style = trial->proven ? "gain" : states[trial->state].style;
    json_t *cells = measured_add_row(
        rows, trial->is_together ? NULL : finding_of(tried, trial->findings.items[0]));
    measured_add_cell(cells, label_of(tried, trial).text, "");
    measured_add_cell(cells,
                      trial->predicted == NO_TIME ? "-" : duration_text(trial->predicted).text, "");
    measured_add_cell(cells, measured_cell(trial).text, style);
    measured_add_cell(cells, states[trial->state].results, states[trial->state].style);
    measured_add_cell(cells, trial->reason.text, "note");
    /* A finding's own trial says more than one that merely needed its fix. */
    for (size_t i = 0; !trial->is_together && i < trial->findings.count; i++) {
        json_t *card = measured_find_card(data, finding_of(tried, trial->findings.items[i]));
        if (!i || !json_object_get(card, "_measured"))
            measured_put_on_card(card, card_phrase(trial).text, style);
    }
}

static void add_race(json_t *data, json_t *rows, const finding_result *f, const race_result *tested)
{
    const char *style = tested->verdict == VERDICT_CONFIRMED ? "error" : "warning";
    const char *verdict = race_verdict_words[tested->verdict];
    json_t *cells = measured_add_row(rows, f);
    measured_add_cell(cells, phrase_of("%s at %s", f->rule, cause_phrase(f).text).text, "");
    measured_add_cell(cells, verdict, style);
    measured_add_cell(cells, tested->reason.text, "note");
    measured_put_on_card(measured_find_card(data, f),
                         phrase_of("%s: %s", verdict, tested->reason.text).text, style);
}

void html_write_trials(FILE *out, const html_page *page, const trials_result *tried)
{
    html_page_begin(out);
    json_t *data = html_page_add_run(out, page, tried->run, 0);
    trials_verdict verdict = verdict_of_trials(tried);
    verdict_kind kind = verdict.has_errors   ? VERDICT_ERRORS
                        : verdict.has_doubts ? VERDICT_POSSIBLE_ERRORS
                                             : VERDICT_GAIN;
    json_t *measured =
        measured_begin(data, verdict_kind_names[kind], verdict.sentence,
                       phrase_of("%s. From the trace alone: %s", baseline_phrase(tried).text,
                                 verdict_of_run(tried->run).sentence.text));
    static const char *const race_columns[] = {"Race", "In both orders", "", NULL};
    json_t *rows = tried->races.count ? measured_add_table(measured, "texts", race_columns) : NULL;
    EACH (tested, tried->races)
        add_race(data, rows, finding_of(tried, tested->finding), tested);
    static const char *const columns[] = {"Fix", "Predicted gain", "Measured gain", "Results", "",
                                          NULL};
    rows = tried->trials.count ? measured_add_table(measured, "gains", columns) : NULL;
    EACH (trial, tried->trials)
        add_trial(data, rows, tried, trial);
    EACH (caveat, tried->caveats)
        measured_add_note(measured, caveat->text);
    html_page_end(out, data);
}
