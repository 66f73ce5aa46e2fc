#include "result/trials.h"

#include "rules/significance.h"

const char *const race_verdict_names[] = {RACE_VERDICTS(CUWHY_NAME)};

void trials_result_free(trials_result *tried)
{
    EACH (trial, tried->trials)
        free(trial->findings.items);
    free(tried->trials.items);
    free(tried->races.items);
    free(tried->caveats.items);
    *tried = (trials_result){0};
}

bool is_note_worth_trying(const finding_result *f)
{
    nanos gain = finding_best_gain(f);
    return f->severity == SEVERITY_NOTE && f->shown && gain > 0 &&
           gain >= significant_part(f->span);
}
