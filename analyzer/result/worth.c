/* What a fix is worth in one step, and what the listed fixes are worth together. */
#include "result/describe.h"

#include "result/shortlist.h"
#include "trace/steps.h"

/* A sum over a finding's calls stands for its held time if it is within this factor of it. */
enum { HELD_FACTOR = 2 };

typedef enum { BY_DURATION, BY_PAUSE, BY_WORK, BY_COUNT, WEIGHING_COUNT } weighing;

static nanos work_of(const trace *t, const call *c)
{
    nanos work = 0;
    EACH_OP (op, c)
        work += t->ops.items[op].end - t->ops.items[op].start;
    return work;
}

/* A finding keeps only the sum of what its calls held. That is their own time for a wait, the
 * pauses before them for host work, and their GPU time for work that could overlap. Where it is
 * none of these, or too little to be the source of the gain, each call counts the same. */
static double share_in_a_step(const live_process *live, const finding_result *f)
{
    const model *m = live->m;

    double all[WEIGHING_COUNT] = {0};
    double inside[WEIGHING_COUNT] = {0};
    EACH (index, *live_process_calls(live, f)) {
        const call *c = &m->t->calls.items[*index];

        const nanos weights[] = {[BY_DURATION] = c->end - c->start,
                                 [BY_PAUSE] = MAX(0, m->timing.calls[*index].gap),
                                 [BY_WORK] = work_of(m->t, c),
                                 [BY_COUNT] = 1};
        for (weighing by = 0; by < WEIGHING_COUNT; by++) {
            double counted = (double)weights[by] * call_weight(m->t, *index);
            all[by] += counted;
            inside[by] += is_in_steps(m->t, *index) ? counted : 0;
        }
    }
    double held = (double)f->held;
    weighing by = f->held < f->added_gain / HELD_FACTOR ? BY_COUNT : 0;
    while (by < BY_COUNT && !(all[by] < held * HELD_FACTOR && held < all[by] * HELD_FACTOR))
        by++;
    /* What lies between two steps comes once less than they do. */
    size_t steps = (size_t)live->result->steps.count, calls = (size_t)inside[BY_COUNT];
    steps -= steps > 2 && calls % steps && calls % (steps - 1) == 0;
    return all[by] > 0 ? inside[by] / all[by] / (double)steps : 0;
}

/* Calls in the steps can delay something outside them, such as another thread. Where much of the
 * run lies outside, a replay tells how much the steps themselves would gain. */
static double most_share_in_a_step(const live_process *live, const finding_result *f)
{
    const steps_result *steps = &live->result->steps;
    nanos most = steps->mean;
    if (f->severity == SEVERITY_WARNING && f->can_replay_fix && steps->untraced_extent != NO_TIME &&
        !steps_fill_the_span(live->result)) {
        replay fixed;
        live_process_replay_fix(live, f, &fixed);
        nanos saved = MAX(0, steps->untraced_extent - steps_extent(live->m->t, &fixed));
        replay_free(&fixed);
        /* The extent has one gap fewer than it has steps. */
        most = MIN(most, saved / (steps->count - 1));
    }
    return (double)most / (double)MAX(1, finding_best_gain(f));
}

/* The total gain includes the fixes of hidden notes, which no reader of the report would make. */
static nanos listed_gain(const live_process *live, finding_results findings)
{
    VECTOR(finding_result) listed = {0};
    EACH (f, findings)
        PUSH(listed, *f);
    shortlist_mark(listed.items, listed.count);
    index_list fixes = {0};
    nanos largest = 0;
    size_t warnings = 0;
    EACH (f, listed) {
        if (f->severity != SEVERITY_WARNING || !f->shown || f->crowded_out ||
            finding_best_gain(f) <= 0)
            continue;
        warnings++;
        largest = MAX(largest, finding_best_gain(f));
        PUSH(fixes, (uint32_t)f->index);
        EACH (other, f->needs)
            PUSH(fixes, *other);
    }
    bool is_settled = warnings < 2 || largest >= live->result->total_gain;
    const analysis *a = live->a;
    nanos gain = is_settled
                     ? 0
                     : predict_gain_of(&a->survey, &a->findings, a->unedited.untraced_time, &fixes);
    free(fixes.items);
    free(listed.items);
    return MAX(largest, gain);
}

void worth_describe(process_result *process, const live_process *live)
{
    VECTOR(finding_result) weighed = {0};
    EACH (own, process->findings) {
        finding_result f = *own;
        if (process->steps.count) {
            f.step_share = share_in_a_step(live, &f);
            if (f.step_share > 0) {
                double most = most_share_in_a_step(live, &f);
                f.step_share = MIN(f.step_share, most);
            }
            f.gain_per_step = f.gain == NO_TIME ? NO_TIME : finding_per_step(&f, f.gain);
        }
        PUSH(weighed, f);
    }
    KEEP_LIST(&process->memory, process->findings, weighed);
    process->listed_gain =
        process->total_gain == NO_TIME ? NO_TIME : listed_gain(live, process->findings);
}
