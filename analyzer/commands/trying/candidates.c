/* Which sets of findings are tried. */
#include "commands/trying/experiment.h"

#include "formats/text/trials.h"
#include "rules/significance.h"

static bool has_finding(const trial *t, uint32_t sought)
{
    EACH (index, t->findings)
        if (*index == sought)
            return true;
    return false;
}

bool trial_covers(const trial *wide, const trial *narrow)
{
    EACH (index, narrow->findings)
        if (!has_finding(wide, *index))
            return false;
    return true;
}

static void add_finding(const experiment *e, trial *t, uint32_t index)
{
    if (has_finding(t, index))
        return;
    PUSH(t->findings, index);
    fix_add(&t->remedy, &e->fixes.of.items[index].remedy);
}

static void add_unless_known(experiment *e, trial *added)
{
    EACH (known, e->trials) {
        if (trial_covers(known, added) && trial_covers(added, known)) {
            free(added->findings.items);
            fix_free(&added->remedy);
            return;
        }
    }
    PUSH(e->trials, *added);
}

static void choose_for(experiment *e, uint32_t index)
{
    const finding_result *f = &e->run.findings.items[index], *lacking = NULL;
    const char *obstacle = e->fixes.of.items[index].obstacle;
    trial t = {.predicted = f->needs.count ? finding_best_gain(f) : f->most_gain};
    add_finding(e, &t, index);
    EACH (needed, f->needs)
        if (e->fixes.of.items[*needed].obstacle && !lacking)
            lacking = &e->run.findings.items[*needed];
    if (obstacle) {
        t.obstacle = phrase_of("%s", obstacle);
    } else if (!lacking) {
        EACH (needed, f->needs)
            add_finding(e, &t, *needed);
    } else if (f->gain > 0 && f->gain >= significant_part(f->span)) {
        t.predicted = f->gain;
    } else {
        t.obstacle = phrase_of("gains only with %s at %s, which cannot be tried", lacking->rule,
                               cause_phrase(lacking).text);
    }
    add_unless_known(e, &t);
}

void choose_trials(experiment *e)
{
    for (uint32_t index = 0; index < e->run.findings.count; index++) {
        const finding_result *f = &e->run.findings.items[index];
        if (f->severity == SEVERITY_WARNING || (e->output->all && is_note_worth_trying(f)))
            choose_for(e, index);
        else if (f->shown && e->fixes.of.items[index].is_race)
            PUSH(e->races, (race_test){.finding = index});
    }
}

void add_joint_trial(experiment *e, const bool *is_sound)
{
    trial all = {.is_together = true, .predicted = e->fixes.gain_of_all};
    for (size_t i = 0; i < e->trials.count; i++) {
        const trial *t = &e->trials.items[i];
        uint32_t lead = t->findings.items[0];
        if (is_sound[i])
            EACH (index, t->findings)
                add_finding(e, &all, *index);
        /* The prediction is for all the warnings that can be tried, and for no note. */
        bool is_predicted = e->run.findings.items[lead].severity == SEVERITY_WARNING &&
                            !e->fixes.of.items[lead].obstacle;
        if (is_sound[i] != is_predicted)
            all.predicted = NO_TIME;
    }
    if (all.findings.count)
        add_unless_known(e, &all);
}

bool needs_arguments(const experiment *e, const fix *remedy)
{
    return remedy->changes.count &&
           (e->fixes.has_several_streams || fix_has_action(remedy, ACTION_MOVE));
}
