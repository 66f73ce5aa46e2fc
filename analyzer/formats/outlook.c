#include "formats/outlook.h"

#include "common/map.h"
#include "formats/wording.h"
#include "result/shortlist.h"
#include "rules/significance.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    const run_result *run;
    outlook result;
    map places;         /* of the listed warnings that were counted */
    bool *is_seen;      /* by finding of the run */
    bool *is_fixed;     /* the same: the gain includes its fix */
    nanos largest, sum; /* of the gains with the fixes that each needs */
    nanos shown;        /* the sum of the figures that the warnings show */
    nanos sum_over_span;
    int64_t most_sharing; /* the most fixes that share one gain */
} adder;

static bool is_listed_warning(const finding_result *f)
{
    return f->severity == SEVERITY_WARNING && f->shown && !f->crowded_out;
}

/* `f` is the run's finding, and `own` the one whose gains count. */
static void add_warning(adder *a, const finding_result *f, const finding_result *own)
{
    outlook *o = &a->result;
    figure shown = figure_of_finding(a->run, own);
    bool is_new = !map_get(&a->places, shortlist_place(f));
    map_put(&a->places, shortlist_place(f), true);
    if (shown.kind != FIGURE_GAIN && shown.kind != FIGURE_ADDED) {
        o->unknown += is_new;
        o->most_held = shown.time > o->most_held.time ? shown : o->most_held;
        return;
    }
    nanos gain = figure_scale(a->run, own, finding_best_gain(own));
    o->fixes += is_new;
    o->upper_bound |= own->upper_bound;
    a->largest = MAX(a->largest, gain);
    a->sum += gain;
    a->shown += shown.time;
    a->sum_over_span += finding_best_gain(own);
    a->most_sharing = MAX(a->most_sharing, f->other_fixes + 1);
    a->is_fixed[f - a->run->findings.items] = true;
    EACH (other, f->needs)
        a->is_fixed[*other] = true;
}

static void add_process(adder *a, const process_result *process, bool is_of_job)
{
    for (size_t own = 0; own < process->findings.count; own++) {
        uint32_t index = process->in_run.items[own];
        if (process->findings.items[own].severity != SEVERITY_WARNING || a->is_seen[index])
            continue;
        a->is_seen[index] = true;
        const finding_result *f = &a->run->findings.items[index];
        if (is_listed_warning(f))
            add_warning(a, f, is_of_job ? f : &process->findings.items[own]);
    }
}

static void count_the_rest(adder *a)
{
    outlook *o = &a->result;
    int64_t fixed = 0;
    for (size_t index = 0; index < a->run->findings.count; index++) {
        const finding_result *f = &a->run->findings.items[index];
        fixed += a->is_fixed[index] && !(a->is_seen[index] && is_listed_warning(f));
        o->has_others |= is_listed_warning(f) && !a->is_seen[index];
        o->has_more |= a->is_seen[index] && f->crowded_out && !a->is_fixed[index];
    }
    o->unlisted = MAX(fixed, a->most_sharing - o->fixes);
}

outlook outlook_of(const run_result *run, const job_result *job, const process_result *process)
{
    adder a = {.run = run,
               .result.pace = job ? pace_of_job(run, job) : pace_of_process(run, process),
               .is_seen = NEW_ARRAY(bool, run->findings.count),
               .is_fixed = NEW_ARRAY(bool, run->findings.count)};
    if (job)
        EACH (rank, job->ranks)
            add_process(&a, &run->processes.items[rank->process], true);
    else
        add_process(&a, process, false);
    count_the_rest(&a);
    job = job ? job : job_of_process(run, process);
    nanos replayed = (nanos)((double)known_or_zero(process->listed_gain) * (double)a.sum /
                             (double)MAX(1, a.sum_over_span));
    if (job && job->gain_per_step != NO_TIME)
        replayed = job->gain_per_step * (a.result.pace.per_step ? 1 : job->steps);
    /* The replay was made before the findings of several processes were joined and shortlisted. */
    a.result.gain = MIN(MAX(a.largest, MIN(replayed, a.sum)), known_or_zero(a.result.pace.time));
    a.result.gains_overlap = a.shown - a.result.gain > significant_part(a.result.pace.time);
    map_free(&a.places);
    free(a.is_seen);
    free(a.is_fixed);
    return a.result;
}

phrase pace_phrase(pace p)
{
    phrase traced = phrase_of(" (%s as traced)", duration_text(p.traced).text);
    bool differs = strcmp(duration_text(p.time).text, duration_text(p.traced).text) != 0;
    return phrase_of("%s %s%s", duration_text(p.time).text, p.per_step ? "a step" : "in all",
                     differs ? traced.text : "");
}

static phrase number_phrase(int64_t count)
{
    static const char *const words[] = {"no", "one", "two", "three", "four", "five"};
    return (size_t)count < COUNT_OF(words) ? phrase_of("%s", words[count])
                                           : phrase_of("%" PRId64, count);
}

static phrase fixes_phrase(const outlook *o)
{
    phrase count = number_phrase(o->fixes);
    phrase listed = o->has_others || o->unknown ? phrase_of("%s of the fixes", count.text)
                    : o->fixes == 1
                        ? phrase_of("the fix")
                        : phrase_of("the %s%s fixes", o->has_more ? "top " : "", count.text);
    if (!o->unlisted)
        return phrase_of("%s below", listed.text);
    return phrase_of("%s below and %s that %s with %s", listed.text,
                     number_phrase(o->unlisted).text, o->unlisted == 1 ? "goes" : "go",
                     o->fixes == 1 ? "it" : "them");
}

phrase outlook_phrase(const outlook *o)
{
    phrase now = pace_phrase(o->pace);
    if (o->fixes) {
        phrase rest = phrase_of("; the %s unknown",
                                o->unknown == 1 ? "other's gain is" : "others' gains are");
        return phrase_of("%s; %s%s with %s%s", now.text, o->upper_bound ? "at best " : "",
                         duration_text(o->pace.time - o->gain).text, fixes_phrase(o).text,
                         o->unknown ? rest.text : "");
    }
    phrase which = o->unknown == 1 ? phrase_of("the fix")
                                   : phrase_of("the %s fixes", number_phrase(o->unknown).text);
    phrase bound = phrase_of(" (up to %s)", duration_text(o->most_held.time).text);
    return phrase_of("%s; what %s below would save is unknown%s", now.text, which.text,
                     o->unknown == 1 && o->most_held.time ? bound.text : "");
}
