/* The order of the runs: the checks of results, the races, and then rounds of timed runs. */
#include "commands/trying/experiment.h"

#include "base/progress.h"
#include "commands/applying/plan_file.h"

/* A run is taken to hang after so many times the slowest plain one, and this much more. */
enum { LIMIT_FACTOR = 5 };
#define LIMIT_MARGIN MILLISECONDS(10000)

/* Results that vary may agree twice by luck, so it takes more to blame a fix. */
enum { PLAIN_CHECKS = 2, PLAIN_CHECKS_BEFORE_BLAME = 5 };
/* A difference that is not clear after so many rounds is too small to care about. */
enum { MOST_ROUNDS = 100 };

static nanos time_limit(const experiment *e)
{
    nanos slowest = e->plain.count ? 0 : e->traced.wall;
    EACH (run, e->plain)
        slowest = MAX(slowest, run->end.wall);
    return LIMIT_FACTOR * slowest + LIMIT_MARGIN;
}

bool run_plan(experiment *e, outcome_list *into, const fix *planned, bool is_check, nanos extra)
{
    if (e->has_failed || e->runner.interrupted_by)
        return false;
    outcome run = {.is_check = is_check, .round = e->round};
    if (write_plan(getenv(SETTING_PLAN), planned,
                   is_check ? (int64_t)e->fixes.download_bytes : NO_CHECK))
        run.end = runner_run(&e->runner, planned, time_limit(e) + extra);
    runner_clear(&e->runner);
    if (!run.end.completed) {
        e->has_failed = !e->runner.interrupted_by;
        return false;
    }
    outcome_collect(&run, getenv(SETTING_OUTCOMES), planned->changes.count);
    /* A run that hung may have printed without end. */
    if (!run.end.timed_out)
        run.printed = printed_read(e->runner.output_path);
    PUSH(*into, run);
    return true;
}

/* Without a plain run that ends, there is nothing to compare with. */
static bool run_plain(experiment *e, bool is_check)
{
    return run_plan(e, &e->plain, &(fix){0}, is_check, 0) && !LAST(e->plain).end.timed_out;
}

static bool run_trial(experiment *e, trial *t, bool is_check)
{
    fix planned = t->remedy; /* a view, which owns nothing */
    if (needs_arguments(e, &t->remedy)) {
        planned.arguments.items = e->fixes.kernels.arguments.items;
        planned.arguments.count = e->fixes.kernels.arguments.count;
    }
    return run_plan(e, &t->runs, &planned, is_check, 0);
}

/* A new array, by trial: whether it was applied, and nothing has gone wrong so far. */
static bool *find_sound_trials(const experiment *e)
{
    bool *is_sound = NEW_ARRAY(bool, e->trials.count + 1);
    agreement plain = agreement_of(&e->plain);
    phrase reason;
    for (size_t i = 0; i < e->trials.count; i++)
        is_sound[i] = trial_is_sound(state_of_trial(e, &plain, &e->trials.items[i], &reason));
    agreement_free(&plain);
    return is_sound;
}

static bool any_changed_results(const experiment *e)
{
    agreement plain = agreement_of(&e->plain);
    phrase reason;
    bool any = false;
    EACH (t, e->trials)
        any |= state_of_trial(e, &plain, t, &reason) == TRIAL_CHANGED;
    agreement_free(&plain);
    return any;
}

static bool make_sure_of_changes(experiment *e)
{
    while (e->plain.count < PLAIN_CHECKS_BEFORE_BLAME && any_changed_results(e))
        if (!run_plain(e, true))
            return false;
    return true;
}

static bool check_results(experiment *e)
{
    int64_t total = PLAIN_CHECKS, done = 0;
    EACH (t, e->trials)
        total += !t->obstacle.text[0];
    bool goes_on = true;
    for (; goes_on && done < PLAIN_CHECKS; done++) {
        show_share("checking results", done, total);
        goes_on = run_plain(e, true);
    }
    EACH (t, e->trials) {
        if (goes_on && !t->obstacle.text[0]) {
            show_share("checking results", done++, total);
            goes_on = run_trial(e, t, true);
        }
    }
    if (!goes_on || !make_sure_of_changes(e))
        return false;
    bool *is_sound = find_sound_trials(e);
    add_joint_trial(e, is_sound);
    free(is_sound);
    return !LAST(e->trials).is_together ||
           (run_trial(e, &LAST(e->trials), true) && make_sure_of_changes(e));
}

static size_t timed_runs(const outcome_list *runs)
{
    size_t count = 0;
    EACH (run, *runs)
        count += !run->is_check;
    return count;
}

static index_list trials_to_time(experiment *e, bool has_time)
{
    index_list chosen = {0};
    bool *is_sound = find_sound_trials(e);
    for (uint32_t i = 0; i < e->trials.count; i++) {
        const trial *t = &e->trials.items[i];
        if (is_sound[i] && ((int64_t)timed_runs(&t->runs) < e->least_runs ||
                            (has_time && !is_clear_of_noise(e, t))))
            PUSH(chosen, i);
    }
    free(is_sound);
    return chosen;
}

/* Every second round goes backwards, so that a drift in the machine's speed favours none. */
static bool run_round(experiment *e, const index_list *chosen, bool backwards)
{
    bool goes_on = true;
    for (size_t i = 0; goes_on && i <= chosen->count; i++) {
        size_t at = backwards ? chosen->count - i : i;
        goes_on =
            at ? run_trial(e, &e->trials.items[chosen->items[at - 1]], false) : run_plain(e, false);
    }
    return goes_on;
}

static void time_trials(experiment *e)
{
    nanos began = monotonic_time();
    bool goes_on = true;
    for (int64_t round = 0; goes_on; round++) {
        nanos now = monotonic_time();
        e->round = round;
        e->is_out_of_time = now + e->round_time >= e->deadline;
        index_list chosen = trials_to_time(e, round < MOST_ROUNDS && !e->is_out_of_time);
        if (round < e->least_runs)
            show_share("timing the fixes", round, e->least_runs);
        else
            show_share("timing further, within the budget", now - began, e->deadline - began);
        goes_on = (chosen.count || round < e->least_runs) && run_round(e, &chosen, round % 2);
        if (goes_on)
            e->round_time = monotonic_time() - now;
        free(chosen.items);
    }
}

void run_experiment(experiment *e)
{
    bool has_trials = false;
    EACH (t, e->trials)
        has_trials |= !t->obstacle.text[0];
    show_step("running without the tracer");
    bool goes_on = has_trials ? check_results(e) : run_plain(e, false);
    if (goes_on)
        test_races(e);
    if (goes_on && has_trials)
        time_trials(e);
    show_step(NULL);
}
