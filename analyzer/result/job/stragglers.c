/* The findings of the rule `straggler`: one for each large cause of lateness, and one each for the
 * many small ones on the host and on the GPU. */
#include "result/job/findings.h"

#include "common/map.h"
#include "common/text.h"
#include "result/job/replay.h"
#include "result/text.h"
#include "rules/significance.h"

#include <inttypes.h>

enum {
    /* A cause with this share of all lateness is a finding of its own. */
    LARGE_CAUSE_PERCENT = 20,
    /* A rank that is late in this share of its steps is always late. */
    ALWAYS_PERCENT = 75,
    /* Ranks with this share of a finding's lateness are the ones at fault. */
    MOST_PERCENT = 80,
    /* Any busy host delays a rank now and then. Lateness that is not always in the same place must
     * cost this share of the time, and come this often, to be more than that. */
    BEYOND_JITTER_PERCENT = 10,
    FEWEST_LATE_STEPS = 3
};

typedef enum { LATE_ALWAYS, LATE_AT_TIMES, LATE_IN_TURN } pattern;

typedef struct {
    nanos excess;
    uint32_t steps;
    uint32_t last_step; /* from 1 */
    double last_share;  /* of that step's lateness */
} member_lateness;

/* The lateness that the causes with `is_evened` account for. */
typedef struct {
    member_lateness *members;
    nanos excess, waited;
    size_t late_steps;
    const member *worst;
    const cause *largest; /* of those with a site */
    bool is_one_cause;
    pattern pattern;
} lateness;

static bool is_always_late(const member *who, const member_lateness *late)
{
    return late->steps && late->steps * 100 >= (who->end_step - who->first_step) * ALWAYS_PERCENT;
}

static bool is_most(nanos part, nanos whole)
{
    return (double)part * 100 >= (double)whole * MOST_PERCENT;
}

static lateness sum_up(const job *j)
{
    lateness sum = {.members = NEW_ARRAY(member_lateness, j->members.count)};
    EACH (late, j->late_steps) {
        const cause *why = &j->causes.items[late->cause];
        member_lateness *own = &sum.members[late->member];
        if (!why->is_evened)
            continue;
        own->excess += late->excess;
        /* A small share of a step that was late for another reason does not make it count. */
        double before = own->last_step == late->step + 1 ? own->last_share : 0;
        own->last_step = late->step + 1;
        own->last_share = before + late->share;
        bool counts =
            before * 100 < LARGE_CAUSE_PERCENT && own->last_share * 100 >= LARGE_CAUSE_PERCENT;
        own->steps += counts;
        sum.late_steps += counts;
        sum.excess += late->excess;
        sum.waited += MIN(late->excess, late->waited);
        if (why->activity->site.call && (!sum.largest || why->excess > sum.largest->excess))
            sum.largest = why;
    }
    nanos of_always_late = 0;
    size_t worst = 0;
    for (size_t index = 0; index < j->members.count; index++) {
        if (is_always_late(&j->members.items[index], &sum.members[index]))
            of_always_late += sum.members[index].excess;
        worst = sum.members[index].excess > sum.members[worst].excess ? index : worst;
    }
    sum.worst = &j->members.items[worst];
    sum.pattern = is_most(of_always_late, sum.excess)              ? LATE_ALWAYS
                  : is_most(sum.members[worst].excess, sum.excess) ? LATE_AT_TIMES
                                                                   : LATE_IN_TURN;
    return sum;
}

static bool is_at_fault(const job *j, const lateness *late, size_t index)
{
    const member *who = &j->members.items[index];
    return late->pattern == LATE_ALWAYS     ? is_always_late(who, &late->members[index])
           : late->pattern == LATE_AT_TIMES ? who == late->worst
                                            : late->members[index].steps > 0;
}

/* "host a", "hosts a and b", "3 hosts", with a leading " on "; or nothing. */
static phrase hosts_phrase(const job *j, const lateness *late)
{
    map seen = {0};
    const char *names[2] = {0};
    for (size_t index = 0; index < j->members.count; index++) {
        const char *host = j->members.items[index].process->host;
        if (!host || !is_at_fault(j, late, index) || map_get(&seen, hash_text(1, host)))
            continue;
        if (seen.count < COUNT_OF(names))
            names[seen.count] = host;
        map_put(&seen, hash_text(1, host), true);
    }
    size_t count = seen.count;
    map_free(&seen);
    return count == 1   ? phrase_of(" on host %.100s", names[0])
           : count == 2 ? phrase_of(" on hosts %.100s and %.100s", names[0], names[1])
           : count      ? phrase_of(" on %zu hosts", count)
                        : (phrase){0};
}

/* Where the other ranks waited longest; or NULL. */
static const course_activity *waiting_place(const job *j, const lateness *late)
{
    nanos *waited = NEW_ARRAY(nanos, j->causes.count + 1);
    EACH (who, j->members) {
        const course *own = who->course;
        if (who == late->worst && late->pattern != LATE_IN_TURN)
            continue;
        EACH (entry, own->entries)
            waited[who->cause_of[entry->activity]] += who->stops[entry->stop].waited;
        EACH (wait, own->waits)
            waited[who->cause_of[wait->activity]] += wait->end - wait->start;
    }
    size_t most = 0;
    for (size_t at = 0; at < j->causes.count; at++)
        most = waited[at] > waited[most] ? at : most;
    const course_activity *place = waited[most] ? j->causes.items[most].activity : NULL;
    free(waited);
    return place;
}

static phrase who_sentence(const job *j, const lateness *late, const finding_result *f)
{
    const member *worst = late->worst;
    phrase ranks = ranks_phrase(f->ranks.items, f->ranks.count);
    uint32_t steps = late->members[worst - j->members.items].steps;
    if (late->pattern == LATE_IN_TURN)
        return phrase_of("The lateness moves around: %s%s were late in turn, %zu times in %zu "
                         "steps.",
                         ranks.text, hosts_phrase(j, late).text, late->late_steps, j->steps);
    ranks.text[0] = 'R';
    const char *verb = f->ranks.count > 1 ? "were" : "was";
    if (worst->end_step - worst->first_step == 1)
        return phrase_of("%s%s %s late.", ranks.text, hosts_phrase(j, late).text, verb);
    return phrase_of("%s%s %s %slate, in %" PRIu32 " of %" PRIu32 " steps.", ranks.text,
                     hosts_phrase(j, late).text, verb,
                     late->pattern == LATE_ALWAYS ? "always " : "", steps,
                     worst->end_step - worst->first_step);
}

static phrase what_sentence(const job *j, const lateness *late, activity_kind kind)
{
    short_text each = duration_text(late->excess / (nanos)MAX(1, late->late_steps));
    if (!late->is_one_cause || !late->largest)
        return phrase_of("A late rank took %s longer than is usual over its %s, on many lines; "
                         "this one has the largest part.",
                         each.text, kind == ACTIVITY_GPU ? "GPU work" : "host work");
    const cause *why = late->largest;
    if (why->usual <= significant_part(j->step))
        return phrase_of("A late rank lost %s %s here, which others did not do.", each.text,
                         why->activity->name);
    return phrase_of("A late rank spent %s more %s here than the usual %s.", each.text,
                     why->activity->name, duration_text(why->usual).text);
}

static const char *remedy(const lateness *late, activity_kind kind)
{
    if (kind == ACTIVITY_GPU)
        return late->pattern == LATE_IN_TURN
                   ? "Give the ranks equal work in each step, for example by putting samples of "
                     "like size in the same step."
                   : "Give this rank less work. If it has the same work as the others, check its "
                     "GPU for throttling and for other users, with nvidia-smi.";
    if (late->pattern == LATE_IN_TURN)
        return "Make this take the same time in all ranks, or happen in the same step in all of "
               "them, or do it ahead in another thread.";
    return late->is_one_cause
               ? "Move this off the step's path, into another thread or process, or share it "
                 "among the ranks."
               : "Check this rank's host for other load, and for the cores that it is bound to.";
}

/* A rank's own finding about the same pause, or about the wait for it, says less than this one. */
static const char *cover_own_findings(const job *j, const lateness *late, const finding_result *f,
                                      const course_activity *waited_in)
{
    const char *advice = NULL;
    for (size_t index = 0; index < j->members.count; index++) {
        const member *who = &j->members.items[index];
        for (size_t at = 0; at < who->process->findings.count; at++) {
            finding_result *own = &findings_to_change(who)[at];
            const site_result *pause = finding_site(own, ROLE_HOST_WORK);
            if (!pause || strcmp(own->rule, "host-bound") != 0 || !late->is_one_cause)
                continue;
            bool is_cause = is_same_place(pause, finding_cause(f));
            if (is_less_than_half(f->gain, is_cause ? known_or_zero(own->gain) : own->held))
                continue;
            if (is_cause && own->gain > 0 && is_at_fault(j, late, index))
                advice = own->fix;
            if (is_cause || (waited_in && is_same_place(pause, &waited_in->site))) {
                own->severity = SEVERITY_NOTE;
                own->shown = false;
                own->gain = own->joint_gain = own->added_gain = own->gain_per_step = NO_TIME;
            }
        }
    }
    return advice;
}

static bool recurs(const job *j, const lateness *late)
{
    return late->late_steps >= MIN(FEWEST_LATE_STEPS, j->steps);
}

static nanos whole_gain(const job *j, const lateness *late, nanos per_step)
{
    nanos whole = over_all_steps(late->worst, per_step);
    return recurs(j, late) ? whole : MIN(whole, per_step * (nanos)j->steps);
}

/* Where the ranks work in turn, as the stages of a pipeline with one batch do, each waits for all
 * the others. To move work from one to another would gain nothing. */
static bool is_a_larger_stage(const job *j, const lateness *late, activity_kind kind)
{
    if (kind != ACTIVITY_GPU || late->pattern != LATE_ALWAYS)
        return false;
    /* Without a replay, any job that sends messages may be of that kind. */
    if (!j->is_replayed) {
        EACH (a, j->attendances)
            if (a->entry->peer >= 0)
                return true;
        return false;
    }
    nanos own = 0, on_path = 0;
    for (size_t index = 0; index < j->members.count; index++) {
        if (!is_at_fault(j, late, index)) {
            own += known_or_zero(j->result->ranks.items[index].own);
            on_path += j->result->ranks.items[index].on_critical_path;
        }
    }
    return on_path && !is_less_than_half(on_path, own);
}

static finding_result describe(const job *j, const lateness *late, activity_kind kind, nanos gain)
{
    const member *who = late->worst;
    arena *memory = &who->process->memory;
    const course_activity *waited_in = waiting_place(j, late);
    site_list sites = {0};
    PUSH(sites,
         site_in_role(late->largest ? late->largest->activity->site : who->process->steps.site,
                      ROLE_CAUSE));
    if (kind == ACTIVITY_HOST && late->largest)
        PUSH(sites, site_in_role(late->largest->activity->site, ROLE_HOST_WORK));
    if (waited_in)
        PUSH(sites, site_in_role(waited_in->site, ROLE_HELD_UP));
    rank_list ranks = {0};
    for (size_t index = 0; index < j->members.count; index++)
        if (is_at_fault(j, late, index))
            PUSH(ranks, j->members.items[index].process->rank);
    finding_result f = job_finding(who, "straggler", sites, ranks);
    f.count = (int64_t)MAX(1, late->late_steps);
    f.gain = f.added_gain = f.held = whole_gain(j, late, gain);
    f.step_share = f.step_share > 0 ? (double)gain / (double)MAX(1, f.gain) : 0;
    f.gain_per_step = who->process->steps.count ? gain : NO_TIME;
    f.upper_bound = lacks_ranks(j);
    f.confidence = j->is_replayed ? CONFIDENCE_OBSERVED : CONFIDENCE_INFERRED;
    f.action =
        result_keep_text(memory, late->pattern == LATE_IN_TURN
                                     ? copy_string("keeping the ranks in step")
                                     : format_string("keeping %s in step",
                                                     ranks_phrase(ranks.items, ranks.count).text));
    phrase waiting = {0};
    if (waited_in)
        waiting = phrase_of(" The others waited %s%s%s%s.",
                            waited_in->kind == ACTIVITY_COLLECTIVE ? "in " : "", waited_in->name,
                            waited_in->site.file ? " at " : "",
                            waited_in->site.file ? place_of_site(&waited_in->site).text : "");
    f.message =
        result_keep_text(memory, format_string("%s %s%s", who_sentence(j, late, &f).text,
                                               what_sentence(j, late, kind).text, waiting.text));
    const char *advice = cover_own_findings(j, late, &f, waited_in);
    f.fix = result_copy_text(memory, advice ? advice : remedy(late, kind));
    return f;
}

/* Of the causes that are `is_evened`. Returns whether they make a finding. */
static bool report(const job *j, nanos unedited, activity_kind kind, bool is_one_cause)
{
    lateness late = sum_up(j);
    late.is_one_cause = is_one_cause;
    bool has_site = late.largest || late.worst->process->steps.site.call;
    nanos gain = !late.late_steps || !has_site ? 0
                 : j->is_replayed              ? job_gain(j, (job_plan){0}, unedited)
                                               : late.waited / (nanos)j->steps;
    bool is_steady = late.pattern == LATE_ALWAYS && is_one_cause && j->steps >= FEWEST_LATE_STEPS;
    nanos least = is_steady ? significant_part(j->step) : j->step * BEYOND_JITTER_PERCENT / 100;
    bool counts = gain > least && whole_gain(j, &late, gain) >= LEAST_GAIN &&
                  !is_a_larger_stage(j, &late, kind);
    if (counts) {
        finding_result f = describe(j, &late, kind, gain);
        f.severity = recurs(j, &late) ? SEVERITY_WARNING : SEVERITY_NOTE;
        job_finding_add(late.worst, f);
        j->result->gain_per_step = known_or_zero(j->result->gain_per_step) + gain;
    }
    free(late.members);
    return counts;
}

static activity_kind side_of(const cause *why)
{
    return why->activity->kind == ACTIVITY_GPU ? ACTIVITY_GPU : ACTIVITY_HOST;
}

void stragglers_report(job *j, nanos unedited)
{
    double all = 0;
    EACH (why, j->causes)
        all += (double)why->excess;
    bool *is_large = NEW_ARRAY(bool, j->causes.count);
    bool *is_reported = NEW_ARRAY(bool, j->causes.count);
    for (size_t at = 0; at < j->causes.count; at++) {
        cause *why = &j->causes.items[at];
        is_large[at] = why->excess && why->activity->site.call &&
                       (double)why->excess * 100 >= all * LARGE_CAUSE_PERCENT;
        why->is_evened = is_large[at];
        is_reported[at] = is_large[at] && report(j, unedited, side_of(why), true);
        why->is_evened = false;
    }
    const activity_kind sides[] = {ACTIVITY_HOST, ACTIVITY_GPU};
    for (size_t side = 0; all > 0 && side < COUNT_OF(sides); side++) {
        for (size_t at = 0; at < j->causes.count; at++)
            j->causes.items[at].is_evened =
                !is_reported[at] && side_of(&j->causes.items[at]) == sides[side];
        bool counts = report(j, unedited, sides[side], false);
        for (size_t at = 0; at < j->causes.count; at++)
            is_reported[at] |= counts && j->causes.items[at].is_evened;
    }
    for (size_t at = 0; at < j->causes.count; at++) {
        j->causes.items[at].is_evened = false;
        j->causes.items[at].is_reported = is_reported[at];
    }
    free(is_large);
    free(is_reported);
}
