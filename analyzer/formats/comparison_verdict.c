#include "formats/verdict.h"
#include "formats/wording.h"
#include "rules/significance.h"

static phrase speed_phrase(const comparison *c)
{
    bool by_steps = !c->same_work && c->real_gain_per_step != NO_TIME;
    nanos gain = by_steps ? c->real_gain_per_step : c->real_gain;
    nanos before = by_steps ? c->before.measured_step : c->before.measured;
    if (gain == NO_TIME || comparison_lacks_files(c) || !(c->same_work || by_steps))
        return phrase_of("Speed cannot be compared");
    if (llabs(gain) < significant_part(before))
        return phrase_of("About as fast");
    return phrase_of("%d%% %s%s", percent_of(llabs(gain), before), gain < 0 ? "slower" : "faster",
                     by_steps ? " a step" : "");
}

/* Errors and warnings, as in "1 error and 2 warnings". Empty if there are none. */
static phrase serious_phrase(const comparison *c, change_kind first, change_kind last)
{
    int64_t counts[SEVERITY_ERROR + 1] = {0};
    for (change_kind kind = first; kind <= last; kind++) {
        EACH (pair, c->findings[kind]) {
            const finding_result *f = pair->after ? pair->after : pair->before;
            counts[f->severity] += f->severity != SEVERITY_NOTE;
        }
    }
    return severities_phrase(counts);
}

phrase verdict_of_comparison(const comparison *c)
{
    const struct {
        phrase findings;
        const char *fate;
    } groups[] = {{serious_phrase(c, CHANGE_NEW, CHANGE_NEW), "new"},
                  {serious_phrase(c, CHANGE_FIXED, CHANGE_FIXED), "fixed"},
                  {serious_phrase(c, CHANGE_CHANGED, CHANGE_UNCHANGED), "left"}};
    phrase sentence = speed_phrase(c);
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        if (groups[i].findings.text[0])
            sentence =
                phrase_of("%s; %s %s", sentence.text, groups[i].findings.text, groups[i].fate);
    if (!c->before.complete || !c->after.complete)
        return phrase_of("%s, but a recording is incomplete", sentence.text);
    return sentence;
}
