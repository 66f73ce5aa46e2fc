/* Asks the replay what each fix gains: alone, all together, and in the company that it needs. */
#include "model/replay.h"
#include "rules/rule.h"

/* Replays take time in proportion to the trace, so a long one has fewer findings replayed. */
#define REPLAYED_CALLS 8000000
enum { FEWEST_REPLAYED = 6, MOST_REPLAYED = 48 };

/* Replays side by side may take this much, at about so much for each call and operation. */
#define REPLAY_MEMORY ((size_t)1 << 30)
enum { REPLAY_BYTES_PER_ROW = 40 };
enum { WHOLE_RUN_OPS = 256, EXCERPT_OPS = 48, LEAD_IN_OPS = 8 };

/* A set of the chosen findings. */
typedef uint64_t fix_set;
#define FIX(position) ((fix_set)1 << (position))
#define AS_TRACED FIX(MOST_REPLAYED)

typedef struct {
    fix_set fixes;
    nanos time, span;
} outcome;

typedef struct {
    analysis *a;
    index_list chosen; /* findings, by the time that they held */
    VECTOR(outcome) outcomes;
    size_t replayed; /* the outcomes after so many are only wanted */
    size_t workers;
} predictor;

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

static excerpt take_excerpt(const trace *t, const replay *r, uint32_t around)
{
    excerpt taken = {.call = around, .first_op = t->calls.items[1].first_op};
    size_t end = t->ops.count;
    taken.whole = end - taken.first_op <= WHOLE_RUN_OPS;
    if (!taken.whole) {
        taken.first_op = MAX(taken.first_op + LEAD_IN_OPS,
                             MIN(t->calls.items[around].first_op, (uint32_t)end - EXCERPT_OPS)) -
                         LEAD_IN_OPS;
        end = taken.first_op + EXCERPT_OPS;
    }
    for (uint32_t op = taken.first_op; op < end; op++) {
        uint32_t index = r->graph->node_of_op[op];
        PUSH(taken.ops,
             (replayed_op){r->start[index], r->end[index], r->graph->nodes.items[index].stream});
    }
    return taken;
}

excerpt excerpt_of_fix(const analysis *a, const finding *f)
{
    if (f->alone.call == f->worst && !f->needs.count) {
        excerpt copy = {.call = f->worst, .first_op = f->alone.first_op, .whole = f->alone.whole};
        EACH (op, f->alone.ops)
            PUSH(copy.ops, *op);
        return copy;
    }
    edit_set *plan = NEW_LARGE_ARRAY(edit_set, a->t->calls.count);
    apply_fix(plan, f);
    EACH (other, f->needs)
        apply_fix(plan, &a->findings.items[*other]);
    replay r;
    replay_gpu_times(&r, a->m, plan);
    excerpt taken = take_excerpt(a->t, &r, f->worst);
    replay_free(&r);
    free(plan);
    return taken;
}

/* A rule may pick another example when it words a finding, so a draft is worded to see which. */
static uint32_t example_of(const analysis *a, const finding *f)
{
    finding draft = *f;
    f->rule->describe(a, &draft);
    free(draft.message);
    free(draft.fix);
    free(draft.related.items);
    return draft.worst;
}

static void replay_outcome(void *shared, size_t index)
{
    const predictor *p = shared;
    const analysis *a = p->a;
    outcome *wanted = &p->outcomes.items[p->replayed + index];
    show_step("replaying the fixes");
    edit_set *plan =
        wanted->fixes == AS_TRACED ? NULL : NEW_LARGE_ARRAY(edit_set, a->t->calls.count);
    for (size_t i = 0; plan && i < p->chosen.count; i++)
        if (wanted->fixes & FIX(i))
            apply_fix(plan, chosen(p, i));
    replay r;
    replay_gpu_times(&r, a->m, plan);
    /* From the first GPU operation on, so that no fix is credited with CUDA's start-up. Where
     * the GPU's records end early, the host's later waits cannot be replayed. */
    bool ends_early = a->m->recorded_until < a->t->calls.count;
    wanted->time = (ends_early ? r.last_end : r.finish) - r.first_start;
    if (!plan || !wanted->fixes)
        wanted->span = judged_span(a->m, &r);
    for (size_t i = 0; i < p->chosen.count; i++)
        if (wanted->fixes == FIX(i))
            chosen(p, i)->alone = take_excerpt(a->t, &r, example_of(a, chosen(p, i)));
    replay_free(&r);
    free(plan);
}

/* Outcomes that are wanted before any is asked for are replayed side by side. */
static size_t want(predictor *p, fix_set fixes)
{
    for (size_t i = 0; i < p->outcomes.count; i++)
        if (p->outcomes.items[i].fixes == fixes)
            return i;
    PUSH(p->outcomes, (outcome){.fixes = fixes});
    return p->outcomes.count - 1;
}

static outcome outcome_of(predictor *p, fix_set fixes)
{
    size_t position = want(p, fixes);
    if (position >= p->replayed) {
        parallel_for(p->outcomes.count - p->replayed, p->workers, replay_outcome, p);
        p->replayed = p->outcomes.count;
    }
    return p->outcomes.items[position];
}

static nanos gain_of(predictor *p, fix_set fixes)
{
    nanos gain = outcome_of(p, 0).time - outcome_of(p, fixes).time;
    return MAX(0, gain);
}

static void want_each_left_out(predictor *p, fix_set fixes)
{
    for (size_t i = 0; i < p->chosen.count; i++)
        if (fixes & FIX(i))
            want(p, fixes & ~FIX(i));
}

static size_t latest_rule(const predictor *p, fix_set among)
{
    size_t last = (size_t)__builtin_ctzll(among);
    for (size_t i = 0; i < p->chosen.count; i++)
        last = among & FIX(i) && p->chosen.items[i] > p->chosen.items[last] ? i : last;
    return last;
}

/* Most fixes are dropped, so idle workers go ahead as if the next ones were. */
static void want_next_drops(predictor *p, fix_set kept, fix_set untried)
{
    for (size_t i = 0; untried && i < p->workers; i++) {
        kept &= ~FIX(latest_rule(p, untried));
        untried &= kept;
        if (want(p, kept) < p->replayed)
            return;
    }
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
static fix_set drop_needless(predictor *p, fix_set kept, fix_set paying, nanos *gain)
{
    for (fix_set untried = kept & ~paying; untried;) {
        want_next_drops(p, kept, untried);
        size_t last = latest_rule(p, untried);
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
static void find_needs(predictor *p, fix_set kept, nanos together)
{
    nanos without[MOST_REPLAYED] = {0};
    want_each_left_out(p, kept);
    for (size_t i = 0; i < p->chosen.count; i++)
        without[i] = kept & FIX(i) ? gain_of(p, kept & ~FIX(i)) : 0;
    for (size_t i = 0; i < p->chosen.count; i++) {
        finding *f = chosen(p, i);
        nanos adds = together - without[i];
        if (!(kept & FIX(i)) || !is_significant(p->a, adds) || f->gain * 2 >= adds)
            continue;
        fix_set company = FIX(i);
        want_each_left_out(p, kept & ~FIX(i));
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
    size_t rows = a->t->calls.count + a->t->ops.count;
    size_t workers = workers_for(rows);
    size_t fitting = REPLAY_MEMORY / (rows * REPLAY_BYTES_PER_ROW);
    predictor p = {.a = a, .workers = MAX(1, MIN(workers, fitting))};
    choose(&p);
    want(&p, FIX(p.chosen.count) - 1);
    for (size_t i = 0; i < p.chosen.count; i++)
        want(&p, FIX(i));
    want(&p, 0);
    a->replay_error = outcome_of(&p, AS_TRACED).span - model_span(a->m);
    a->untraced_span = outcome_of(&p, 0).span;
    a->total_gain = 0;
    for (size_t i = 0; i < p.chosen.count; i++)
        chosen(&p, i)->gain = gain_of(&p, FIX(i));
    predict_together(&p);
    free(p.chosen.items);
    free(p.outcomes.items);
}
