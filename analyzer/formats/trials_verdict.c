#include "formats/trials_verdict.h"

#include "formats/wording.h"

static const trial_result *best_proven(const trials_result *tried)
{
    const trial_result *best = NULL;
    EACH (trial, tried->trials)
        if (trial->proven && (!best || trial->measured > best->measured))
            best = trial;
    return best;
}

static phrase gain_clause(const trials_result *tried)
{
    const trial_result *best = best_proven(tried);
    if (best)
        return phrase_of("Measured: %s plain; %s with %s, and the same results",
                         duration_text(tried->baseline).text,
                         duration_text(MAX(0, tried->baseline - best->measured)).text,
                         best->findings.count == 1
                             ? "one fix"
                             : phrase_of("%zu fixes", best->findings.count).text);
    if (tried->is_unfinished)
        return phrase_of("No gain was proven yet: that needs more runs");
    bool any_ran = false;
    EACH (trial, tried->trials)
        any_ran |= trial_is_sound(trial->state) || trial_failed(trial->state);
    return phrase_of("%s", any_ran               ? "No gain was proven"
                           : tried->trials.count ? "No fix could be tried"
                                                 : "There is no fix to try");
}

trials_verdict verdict_of_trials(const trials_result *tried)
{
    int64_t confirmed = 0, failed = 0;
    EACH (tested, tried->races)
        confirmed += tested->verdict == VERDICT_CONFIRMED;
    EACH (trial, tried->trials)
        failed += trial_failed(trial->state) && !trial->is_together;
    int64_t open = (int64_t)tried->races.count - confirmed;
    phrase sentence = gain_clause(tried), races = {0};
    if (failed)
        sentence = phrase_of("%s; %s broke the program", sentence.text,
                             count_phrase(failed, "fix", "fixes").text);
    if (confirmed)
        races = phrase_of("%s confirmed", count_phrase(confirmed, "race", "races").text);
    if (open)
        races = phrase_of("%s%s%s not confirmed", races.text, confirmed ? ", and " : "",
                          count_phrase(open, "race", "races").text);
    if (races.text[0])
        sentence = tried->trials.count ? phrase_of("%s. %s", races.text, sentence.text) : races;
    return (trials_verdict){sentence, confirmed > 0, open || failed};
}
