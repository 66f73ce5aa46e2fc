/* Asks the replay what each fix gains: alone, all together, and in the company that it needs. */
#include "rules/small_fixes.h"

/* Replays take time in proportion to the trace, so a long one has fewer findings replayed alone.
 * The first few are in any case, if they could matter. */
enum { REPLAYED_ROWS = 8000000, FEWEST_CHOSEN = 6 };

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
        if (!want(p, kept))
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

static void add_to_remainder(predictor *p, uint32_t index)
{
    const finding *findings = p->a->findings.items;
    size_t at = 0;
    while (at < p->remainder_count &&
           findings[p->remainders[at].items[0]].rule != findings[index].rule)
        at++;
    if (at == MOST_REMAINDERS)
        return;
    p->remainder_count = MAX(p->remainder_count, at + 1);
    PUSH(p->remainders[at], index);
}

static void choose(predictor *p)
{
    analysis *a = p->a;
    index_list fixable = {0};
    for (uint32_t i = 0; i < a->findings.count; i++) {
        if (a->findings.items[i].rule->explains)
            a->findings.items[i].gain = 0;
        else if (!a->findings.items[i].rule->correctness)
            PUSH(fixable, i);
    }
    if (fixable.count)
        qsort_r(fixable.items, fixable.count, sizeof(uint32_t), by_time_held, a->findings.items);
    size_t affordable = MIN(MOST_CHOSEN, REPLAYED_ROWS / (a->t->calls.count + a->t->ops.count));
    EACH (index, fixable) {
        bool matters = could_matter(a, a->findings.items[*index].held);
        if (p->chosen.count < (matters ? MAX(FEWEST_CHOSEN, affordable) : affordable))
            PUSH(p->chosen, *index);
        else
            add_to_remainder(p, *index);
    }
    free(fixable.items);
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
    nanos without[MOST_CHOSEN] = {0};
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
    a->total_gain = NO_TIME;
    if (a->untraced_time == NO_TIME)
        return;
    predictor p;
    predictor_begin(&p, a);
    choose(&p);
    fix_set all_chosen = FIX(p.chosen.count) - 1;
    fix_set everything = all_chosen | (FIX(p.remainder_count) - 1) << MOST_CHOSEN;
    want(&p, everything);
    want(&p, all_chosen);
    for (size_t i = 0; i < p.chosen.count; i++)
        want(&p, FIX(i));
    a->total_gain = gain_of(&p, everything);
    for (size_t i = 0; i < p.chosen.count; i++)
        chosen(&p, i)->gain = gain_of(&p, FIX(i));
    predict_together(&p);
    judge_small_fixes(&p, everything);
    predictor_end(&p);
}
