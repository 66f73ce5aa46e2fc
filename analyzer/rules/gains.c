/* Asks the replay what each fix gains: alone, all together, and in the company that it needs. */
#include "model/replay.h"
#include "rules/rule.h"

/* Replays take time in proportion to the trace, so a long one has fewer findings replayed. */
#define REPLAYED_CALLS 8000000
enum { FEWEST_REPLAYED = 6, MOST_REPLAYED = 48 };

typedef struct {
    analysis *a;
    index_list chosen; /* findings, by the time that they held */
    nanos unedited;
} predictor;

/* A set of the chosen findings. */
typedef uint64_t fix_set;
#define FIX(position) ((fix_set)1 << (position))

void apply_fix(edit_set *plan, const finding *f)
{
    EACH (edit, f->edits)
        plan[edit->call] |= edit->edits;
}

static finding *chosen(const predictor *p, size_t position)
{
    return &p->a->findings.items[p->chosen.items[position]];
}

/* Work that has no call is not replayed, and keeps its times. */
static nanos judged_span(const model *m, const replay *r)
{
    nanos first = INT64_MAX;
    nanos last = NO_TIME;
    EACH_ROW (op, m->t->ops) {
        uint32_t index = r->graph->node_of_op[op];
        if (is_judged(m->t, op)) {
            first = MIN(first, index ? r->start[index] : m->t->ops.items[op].start);
            last = MAX(last, index ? r->end[index] : m->t->ops.items[op].end);
        }
    }
    return last - first;
}

/* From the first GPU operation on, so that no fix is credited with CUDA's start-up. */
static nanos run_time(const model *m, edit_set *plan, nanos *span)
{
    replay r;
    replay_run(&r, m, plan);
    nanos time = r.finish - r.first_start;
    if (span)
        *span = judged_span(m, &r);
    replay_free(&r);
    free(plan);
    return time;
}

static nanos gain_of(const predictor *p, fix_set fixes)
{
    if (!fixes)
        return 0;
    size_t only = (size_t)__builtin_ctzll(fixes);
    if (fixes == FIX(only) && chosen(p, only)->gain != NO_TIME)
        return chosen(p, only)->gain;
    edit_set *plan = NEW_ARRAY(edit_set, p->a->t->calls.count);
    for (size_t i = 0; i < p->chosen.count; i++)
        if (fixes & FIX(i))
            apply_fix(plan, chosen(p, i));
    nanos gain = p->unedited - run_time(p->a->m, plan, NULL);
    return MAX(0, gain);
}

static int by_time_held(const void *left, const void *right, void *findings)
{
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    int order = COMPARE(((finding *)findings)[b].held, ((finding *)findings)[a].held);
    return order ? order : COMPARE(a, b);
}

static void choose(predictor *p)
{
    analysis *a = p->a;
    for (uint32_t i = 0; i < a->findings.count; i++) {
        if (a->findings.items[i].rule->explains)
            a->findings.items[i].gain = 0;
        else if (!a->findings.items[i].rule->correctness)
            PUSH(p->chosen, i);
    }
    if (p->chosen.count)
        qsort_r(p->chosen.items, p->chosen.count, sizeof(uint32_t), by_time_held,
                a->findings.items);
    size_t affordable = REPLAYED_CALLS / (a->t->calls.count + a->t->ops.count);
    p->chosen.count = MIN(p->chosen.count, MAX(FEWEST_REPLAYED, MIN(affordable, MOST_REPLAYED)));
}

/* Drops every fix that adds little to the rest, the latest rules first since their fixes ask more
 * of the user. What remains beside those that pay alone, pays only in company. */
static fix_set drop_needless(const predictor *p, fix_set kept, fix_set paying, nanos *gain)
{
    for (fix_set untried = kept & ~paying; untried;) {
        size_t last = (size_t)__builtin_ctzll(untried);
        for (size_t i = 0; i < p->chosen.count; i++)
            last = untried & FIX(i) && p->chosen.items[i] > p->chosen.items[last] ? i : last;
        untried &= ~FIX(last);
        nanos without = gain_of(p, kept & ~FIX(last));
        if (!is_significant(p->a, *gain - without)) {
            kept &= ~FIX(last);
            *gain = without;
        }
    }
    return kept;
}

/* A fix needs another if most of what it adds is gone without that one. */
static void find_needs(const predictor *p, fix_set kept, nanos together)
{
    nanos without[MOST_REPLAYED] = {0};
    for (size_t i = 0; i < p->chosen.count; i++)
        without[i] = kept & FIX(i) ? gain_of(p, kept & ~FIX(i)) : 0;
    for (size_t i = 0; i < p->chosen.count; i++) {
        finding *f = chosen(p, i);
        nanos adds = together - without[i];
        if (!(kept & FIX(i)) || !is_significant(p->a, adds) || f->gain * 2 >= adds)
            continue;
        fix_set company = FIX(i);
        for (size_t j = 0; j < p->chosen.count; j++) {
            if (j != i && kept & FIX(j) &&
                (without[j] - gain_of(p, kept & ~FIX(i) & ~FIX(j))) * 2 < adds)
                company |= FIX(j);
        }
        /* No one of the others is indispensable, so it takes several of them. */
        company = company == FIX(i) ? kept : company;
        f->joint_gain = company == kept ? together : gain_of(p, company);
        if (!is_significant(p->a, f->joint_gain)) {
            company = kept;
            f->joint_gain = together;
        }
        for (size_t j = 0; j < p->chosen.count; j++)
            if (j != i && company & FIX(j))
                PUSH(f->needs, p->chosen.items[j]);
    }
}

static void predict_together(predictor *p)
{
    analysis *a = p->a;
    fix_set all = FIX(p->chosen.count) - 1;
    fix_set paying = 0;
    nanos sum = 0;
    for (size_t i = 0; i < p->chosen.count; i++) {
        paying |= is_significant(a, chosen(p, i)->gain) ? FIX(i) : 0;
        sum += chosen(p, i)->gain;
        a->total_gain = MAX(a->total_gain, chosen(p, i)->gain);
    }
    nanos together = gain_of(p, all);
    a->total_gain = MAX(a->total_gain, together);
    fix_set kept = paying;
    if (is_significant(a, together) && paying != all) {
        nanos of_paying = gain_of(p, paying);
        a->total_gain = MAX(a->total_gain, of_paying);
        if (is_significant(a, together - of_paying))
            kept = drop_needless(p, all, paying, &together);
        else
            together = of_paying;
    }
    if (kept != paying || (kept && is_significant(a, together - sum)))
        find_needs(p, kept, together);
}

void predict_gains(analysis *a)
{
    a->untraced_span = a->total_gain = a->replay_error = NO_TIME;
    /* A wait for work that has no record would pass for the call's own time. */
    if (!has_gpu_times(a->m) || (uint64_t)a->m->holes * 100 > a->m->judged_ops ||
        a->t->calls.items[0].op_count == a->m->by_start.count)
        return;
    predictor p = {.a = a};
    nanos traced_span;
    run_time(a->m, NULL, &traced_span);
    a->replay_error = traced_span - model_span(a->m);
    p.unedited = run_time(a->m, NEW_ARRAY(edit_set, a->t->calls.count), &a->untraced_span);
    a->total_gain = 0;
    choose(&p);
    for (size_t i = 0; i < p.chosen.count; i++)
        chosen(&p, i)->gain = gain_of(&p, FIX(i));
    predict_together(&p);
    free(p.chosen.items);
}
