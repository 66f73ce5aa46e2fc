/* From the runs' outcomes to what is reported. */
#include "commands/trying/experiment.h"

#include "commands/applying/binaries.h"
#include "commands/trying/touch.h"
#include "formats/wording.h"

#include <string.h>

/* Two untraced runs of one program differ by about this much. */
enum { NOISE_PERCENT = 1 };
/* Runs go on until the spread is at most one part in so many of the difference. */
enum { PRECISION = 6 };
/* The runs stop as soon as they look good, so a proof needs more than the plain interval. */
#define PROOF_MARGIN 1.5
/* A process's start and end vary by this much, even where a few runs happen to agree. */
#define START_UP_NOISE MILLISECONDS(20)

typedef enum { BY_SPAN, BY_WALL } clock_kind;

static clock_kind clock_of(const outcome_list *plain)
{
    EACH (run, *plain)
        if (run->span != NO_TIME)
            return BY_SPAN;
    return BY_WALL;
}

/* Only from the rounds in which `beside` ran too, since the machine's speed may change after a fix
 * is settled. */
static time_list times_of(const outcome_list *runs, const outcome_list *beside, clock_kind by)
{
    map rounds = {0};
    EACH (run, *beside)
        if (!run->is_check)
            map_put(&rounds, (uint64_t)run->round, true);
    time_list times = {0};
    EACH (run, *runs)
        if (!run->is_check && !run->end.timed_out && (by == BY_WALL || run->span != NO_TIME) &&
            map_get(&rounds, (uint64_t)run->round))
            PUSH(times, by == BY_WALL ? run->end.wall : run->span);
    map_free(&rounds);
    return times;
}

/* `order` may be NULL. */
static estimate gain_of(const experiment *e, const trial *t, clock_kind by, order_evidence *order)
{
    time_list before = times_of(&e->plain, &t->runs, by), after = times_of(&t->runs, &e->plain, by);
    estimate gain = estimate_gain(&before, &after);
    if (order)
        *order = evidence_of_order(&before, &after);
    free(before.items);
    free(after.items);
    return gain;
}

static estimate baseline_of(const experiment *e, int64_t *runs)
{
    time_list times = times_of(&e->plain, &e->plain, clock_of(&e->plain));
    estimate baseline = estimate_time(&times);
    if (runs)
        *runs = (int64_t)times.count;
    free(times.items);
    return baseline;
}

static nanos noise_of(const experiment *e)
{
    return known_or_zero(baseline_of(e, NULL).value) / 100 * NOISE_PERCENT;
}

static bool exceeds(nanos difference_ns, nanos spread, double margin, nanos noise)
{
    return spread != NO_TIME && (double)difference_ns > margin * (double)spread &&
           difference_ns > noise;
}

bool is_clear_of_noise(const experiment *e, const trial *t)
{
    order_evidence order;
    estimate gain = gain_of(e, t, clock_of(&e->plain), &order);
    nanos noise = noise_of(e);
    if (gain.spread == NO_TIME || gain.spread > MAX(llabs(gain.value) / PRECISION, noise))
        return false;
    if (llabs(gain.value) > noise && order != ORDER_CONVINCING)
        return false;
    /* A cost outside the span that may outweigh the gain has to be settled too. */
    estimate whole = gain_of(e, t, BY_WALL, NULL);
    return gain.value <= noise || whole.value >= 0 || -whole.value > whole.spread ||
           whole.spread < gain.value || !t->remedy.settings.count;
}

static bool is_killed_alike(const agreement *plain, const outcome *run)
{
    EACH (other, *plain->runs)
        if (other->end.signal == run->end.signal)
            return true;
    return false;
}

static trial_state failure_of(const agreement *plain, const outcome *run, phrase *reason)
{
    if (run->end.timed_out) {
        *reason = phrase_of("it was ended after %s", duration_text(run->end.wall).text);
        return TRIAL_HUNG;
    }
    if (run->end.signal && !is_killed_alike(plain, run)) {
        *reason = phrase_of("it was killed by signal %d (%s)", run->end.signal,
                            strsignal(run->end.signal));
        return TRIAL_CRASHED;
    }
    difference_list found = differences_from(plain, run);
    if (found.count)
        *reason = difference_phrase(plain, run, found.items[0]);
    free(found.items);
    if (!found.count && run->processes < plain->fewest_processes) {
        *reason =
            phrase_of("%s GPU work did not reach the exit", run->processes ? "a process's" : "its");
        return TRIAL_CRASHED;
    }
    return found.count ? TRIAL_CHANGED : TRIAL_SAME;
}

static bool never_applied(const trial *t)
{
    EACH (run, t->runs)
        if (run->applied || run->span == NO_TIME)
            return false;
    return !t->remedy.settings.count;
}

/* As where the first run leaves a folder that must not be there. */
static bool fails_when_run_again(const experiment *e, const agreement *plain)
{
    EACH (run, e->plain)
        if (!run->end.status || run->end.status == e->traced.status)
            return false;
    return e->plain.count && !plain->most_processes;
}

static bool misses_all_downloads(const experiment *e, const agreement *plain)
{
    return e->fixes.download_bytes && !plain->downloads.seen.count;
}

trial_state state_of_trial(const experiment *e, const agreement *plain, const trial *t,
                           phrase *reason)
{
    *reason = t->obstacle;
    if (!reason->text[0] && plain->runs->count && LAST(*plain->runs).end.timed_out)
        *reason = phrase_of("a run without any fix hung");
    if (!reason->text[0] && fails_when_run_again(e, plain))
        *reason = phrase_of("the command fails when it is run again");
    if (!reason->text[0] && !t->runs.count)
        *reason = phrase_of("the runs were cut short");
    if (reason->text[0])
        return TRIAL_NOT_TRIED;
    if (never_applied(t)) {
        const char *because = t->runs.items[0].declined_because;
        *reason = phrase_of("%s", because ? because : "no call that it can change came from there");
        return TRIAL_NOT_APPLIED;
    }
    EACH (run, t->runs) {
        trial_state state = failure_of(plain, run, reason);
        if (state != TRIAL_SAME)
            return state;
    }
    if (varying_results(plain) || misses_all_downloads(e, plain))
        return TRIAL_UNSURE;
    EACH (run, t->runs) {
        if (differs_doubtfully(plain, run)) {
            *reason = phrase_of("a printed number differs, which may be a timing or a result");
            return TRIAL_UNSURE;
        }
    }
    return TRIAL_SAME;
}

static void add_reason(trial_result *result, phrase added)
{
    result->reason =
        phrase_of("%s%s%s", result->reason.text, result->reason.text[0] ? "; " : "", added.text);
}

static void judge_gain(const experiment *e, const trial *t, trial_result *result)
{
    order_evidence order;
    estimate gain = gain_of(e, t, clock_of(&e->plain), &order),
             whole = gain_of(e, t, BY_WALL, NULL);
    if (gain.value == NO_TIME) {
        add_reason(result, phrase_of("it was not timed"));
        return;
    }
    nanos noise = noise_of(e);
    bool differs = exceeds(llabs(gain.value), gain.spread, PROOF_MARGIN, noise);
    bool gains = differs && order != ORDER_MIXED && gain.value > 0;
    bool costs = exceeds(-whole.value, whole.spread, 1, MAX(noise, START_UP_NOISE));
    result->measured = gain.value;
    result->spread = gain.spread;
    result->proven = gains && !costs && result->state == TRIAL_SAME;
    if (gains && costs)
        add_reason(result, phrase_of("no gain, since the whole run takes %s longer",
                                     duration_text(-whole.value).text));
    else if (gain.spread == NO_TIME)
        add_reason(result, phrase_of("one run proves nothing"));
    else if (!differs)
        add_reason(result, phrase_of("within the noise"));
    else if (order == ORDER_MIXED)
        add_reason(result, phrase_of("it may be luck, so more runs are needed"));
    else if (!gains)
        add_reason(result, phrase_of("slower"));
}

static void explain(const experiment *e, const trial *t, trial_result *result)
{
    const outcome *check = &t->runs.items[0];
    phrase place = {0};
    if (check->touch && !t->is_together)
        place = touch_phrase(check->touch, &e->fixes.modules, &e->options->border);
    if (place.text[0])
        add_reason(result, phrase_of("the host needs the data at %s, so wait there", place.text));
    if (check->pinning > noise_of(e) && !t->is_together)
        add_reason(result, phrase_of("it spent %s on pinning, once for each buffer, which a fix in "
                                     "the source can do ahead of time",
                                     duration_text(LAST(t->runs).pinning).text));
    /* Some calls are always left, such as the first allocation, which has no block to reuse. */
    bool matters = !result->proven || check->declined > check->applied;
    if (check->declined_because && matters && !t->is_together)
        add_reason(result, phrase_of("%s not changed: %s",
                                     count_phrase((int64_t)check->declined, "call", "calls").text,
                                     check->declined_because));
}

static trial_result judge_trial(const experiment *e, const agreement *plain, const trial *t)
{
    trial_result result = {.is_together = t->is_together,
                           .predicted = t->predicted,
                           .measured = NO_TIME,
                           .spread = NO_TIME};
    EACH (index, t->findings)
        PUSH(result.findings, *index);
    result.state = state_of_trial(e, plain, t, &result.reason);
    if (trial_is_sound(result.state))
        judge_gain(e, t, &result);
    if (trial_is_sound(result.state))
        explain(e, t, &result);
    return result;
}

static bool was_cut_short(const experiment *e)
{
    return e->runner.interrupted_by || e->has_failed;
}

static bool may_yet_be_proven(const experiment *e, const trial *t, const trial_result *result)
{
    return result->state == TRIAL_SAME && !result->proven && !is_clear_of_noise(e, t) &&
           (result->measured == NO_TIME || result->measured > noise_of(e));
}

static void add_caveats(trials_result *tried, const experiment *e, const agreement *plain)
{
    bool any_ran = false;
    EACH (t, e->trials)
        any_ran |= t->runs.count > 0;
    if (was_cut_short(e))
        PUSH(tried->caveats, phrase_of("The runs were cut short, so this is what was known then."));
    else if (tried->is_unfinished)
        PUSH(tried->caveats,
             phrase_of("The budget ran out before every gain was clear of the noise. A round of "
                       "runs takes %s; allow more of them with --budget or --runs.",
                       duration_text(e->round_time).text));
    if (!e->plain.count)
        return;
    if (clock_of(&e->plain) == BY_WALL)
        PUSH(tried->caveats, phrase_of("No process reported its GPU work at its exit. So the times "
                                       "are of whole runs, and no download was compared."));
    if (plain->same_status && e->plain.items[0].end.status)
        PUSH(tried->caveats, phrase_of("The command ends with status %d even without a fix.",
                                       e->plain.items[0].end.status));
    if (!any_ran)
        return;
    if (varying_results(plain))
        PUSH(tried->caveats,
             phrase_of("The plain runs differ in %s, so only the rest was compared, and no fix is "
                       "proven. Fixed seeds and deterministic algorithms may help.",
                       varying_results(plain)));
    else if (misses_all_downloads(e, plain))
        PUSH(tried->caveats, phrase_of("Without a download to compare, no fix is proven."));
    else if (!plain->downloads.seen.count && !plain->most_unchecked)
        PUSH(tried->caveats, phrase_of("The command makes no download, so only its exit status and "
                                       "what it prints were compared."));
    if (plain->most_unchecked)
        PUSH(tried->caveats,
             phrase_of("The data of %s that may download could not be compared.",
                       count_phrase((int64_t)plain->most_unchecked, "call", "calls").text));
    if (tried->races.count)
        PUSH(tried->caveats, phrase_of("The fixes' results rest on the %s above, which a change of "
                                       "timing can hide or expose. Settle that first.",
                                       tried->races.count == 1 ? "race" : "races"));
}

trials_result judge_experiment(const experiment *e)
{
    trials_result tried = {.run = &e->run};
    estimate baseline = baseline_of(e, &tried.plain_runs);
    tried.baseline = baseline.value;
    tried.baseline_spread = baseline.spread;
    agreement plain = agreement_of(&e->plain);
    EACH (t, e->trials) {
        PUSH(tried.trials, judge_trial(e, &plain, t));
        tried.is_unfinished |=
            (e->is_out_of_time || was_cut_short(e)) && may_yet_be_proven(e, t, &LAST(tried.trials));
    }
    EACH (test, e->races)
        PUSH(tried.races, judge_race(e, test));
    add_caveats(&tried, e, &plain);
    agreement_free(&plain);
    close_binaries();
    return tried;
}
