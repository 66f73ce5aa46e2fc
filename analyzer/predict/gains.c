#include "predict/small_fixes.h"

/* Replaying this many calls and operations takes about a second. A long trace therefore has fewer
 * findings replayed alone. */
enum { REPLAYED_ROWS = 8000000 };
/* However long the trace, a screenful of findings is replayed alone, if they could be significant.
 */
enum { FEWEST_CHOSEN = 6 };

static void request_each_left_out(predictor *p, fix_set fixes)
{
    for (size_t i = 0; i < p->chosen.count; i++)
        if (fixes & FIX(i))
            predictor_request(p, fixes & ~FIX(i));
}

static size_t latest_rule(const predictor *p, fix_set among)
{
    size_t last = (size_t)__builtin_ctzll((uint64_t)among);
    for (size_t i = 0; i < p->chosen.count; i++)
        last = among & FIX(i) && p->chosen.items[i] > p->chosen.items[last] ? i : last;
    return last;
}

/* Most fixes end up dropped, so spare workers replay the next few sets on that assumption. */
static void request_next_drops(predictor *p, fix_set kept, fix_set untried)
{
    for (size_t i = 0; untried && i < p->workers; i++) {
        kept &= ~FIX(latest_rule(p, untried));
        untried &= kept;
        if (!predictor_request(p, kept))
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
    const finding *findings = p->findings->items;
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
    const trace *t = p->run->t;
    const finding *findings = p->findings->items;
    index_list fixable = {0};
    for (uint32_t i = 0; i < p->findings->count; i++)
        if (findings[i].remedy == REMEDY_REPLAYED)
            PUSH(fixable, i);
    if (fixable.count)
        qsort_r(fixable.items, fixable.count, sizeof(uint32_t), by_time_held, (void *)findings);
    size_t affordable = MIN(MOST_CHOSEN, REPLAYED_ROWS / (t->calls.count + t->ops.count));
    EACH (index, fixable) {
        bool matters = could_be_significant(p->run, findings[*index].held);
        if (p->chosen.count < (matters ? MAX(FEWEST_CHOSEN, affordable) : affordable))
            PUSH(p->chosen, *index);
        else
            add_to_remainder(p, *index);
    }
    free(fixable.items);
}

/* Drops every fix that adds little to the rest. The latest rules go first, since their fixes ask
 * more of the user. Each fix that is left, and does not pay alone, pays together with others. */
static fix_set drop_needless(predictor *p, fix_set kept, fix_set paying, nanos *gain)
{
    for (fix_set untried = kept & ~paying; untried;) {
        request_next_drops(p, kept, untried);
        size_t last = latest_rule(p, untried);
        untried &= ~FIX(last);
        nanos without = predictor_gain(p, kept & ~FIX(last));
        if (!is_significant(p->run, *gain - without)) {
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
    request_each_left_out(p, kept);
    for (size_t i = 0; i < p->chosen.count; i++)
        without[i] = kept & FIX(i) ? predictor_gain(p, kept & ~FIX(i)) : 0;
    for (size_t i = 0; i < p->chosen.count; i++) {
        payoff *f = payoff_of_chosen(p, i);
        nanos adds = together - without[i];
        if (!(kept & FIX(i)) || !is_significant(p->run, adds) || !is_less_than_half(f->gain, adds))
            continue;
        fix_set with_needed = FIX(i);
        request_each_left_out(p, kept & ~FIX(i));
        for (size_t j = 0; j < p->chosen.count; j++) {
            if (j == i || !(kept & FIX(j)))
                continue;
            nanos adds_without = without[j] - predictor_gain(p, kept & ~FIX(i) & ~FIX(j));
            if (is_less_than_half(adds_without, adds))
                with_needed |= FIX(j);
        }
        /* No one of the others is indispensable, so it takes several of them. */
        with_needed = with_needed == FIX(i) ? kept : with_needed;
        f->joint_gain = with_needed == kept ? together : predictor_gain(p, with_needed);
        if (!is_significant(p->run, f->joint_gain)) {
            with_needed = kept;
            f->joint_gain = together;
        }
        f->without_it = predictor_gain(p, with_needed & ~FIX(i));
        for (size_t j = 0; j < p->chosen.count; j++)
            if (j != i && with_needed & FIX(j))
                PUSH(f->needs, p->chosen.items[j]);
    }
}

static void predict_together(predictor *p)
{

    fix_set all = FIX(p->chosen.count) - 1;
    fix_set paying = 0;
    nanos sum = 0;
    for (size_t i = 0; i < p->chosen.count; i++) {
        paying |= is_significant(p->run, payoff_of_chosen(p, i)->gain) ? FIX(i) : 0;
        sum += payoff_of_chosen(p, i)->gain;
        p->result->total_gain = MAX(p->result->total_gain, payoff_of_chosen(p, i)->gain);
    }
    nanos together = predictor_gain(p, all);
    p->result->total_gain = MAX(p->result->total_gain, together);
    fix_set kept = paying;
    if (is_significant(p->run, together) && paying != all) {
        nanos of_paying = predictor_gain(p, paying);
        p->result->total_gain = MAX(p->result->total_gain, of_paying);
        if (is_significant(p->run, together - of_paying))
            kept = drop_needless(p, all, paying, &together);
        else
            together = of_paying;
    }
    if (kept != paying || (kept && is_significant(p->run, together - sum)))
        find_needs(p, kept, together);
}

static void search_gains(predictor *p)
{
    choose(p);
    fix_set all_chosen = FIX(p->chosen.count) - 1;
    fix_set everything = all_chosen | (FIX(p->remainder_count) - 1) << MOST_CHOSEN;
    predictor_request(p, everything);
    predictor_request(p, all_chosen);
    for (size_t i = 0; i < p->chosen.count; i++)
        predictor_request(p, FIX(i));
    p->result->total_gain = predictor_gain(p, everything);
    for (size_t i = 0; i < p->chosen.count; i++)
        payoff_of_chosen(p, i)->gain = predictor_gain(p, FIX(i));
    predict_together(p);
    predict_small_fixes(p, everything);
}

prediction predict_gains(const survey *run, const finding_list *findings, nanos untraced_time)
{
    prediction result = {.payoffs = NEW_ARRAY(payoff, findings->count),
                         .excerpts = NEW_ARRAY(excerpt, findings->count),
                         .total_gain = NO_TIME};
    for (size_t i = 0; i < findings->count; i++)
        result.payoffs[i] = (payoff){.gain = findings->items[i].remedy == REMEDY_NONE ? 0 : NO_TIME,
                                     .joint_gain = NO_TIME};
    if (untraced_time != NO_TIME) {
        predictor p = predictor_begin(run, findings, untraced_time, &result);
        search_gains(&p);
        predictor_end(&p);
    }
    return result;
}

nanos predict_gain_of(const survey *run, const finding_list *findings, nanos untraced_time,
                      const index_list *which)
{
    predictor p = predictor_begin(run, findings, untraced_time, NULL);
    p.remainder_count = 1;
    EACH (index, *which)
        PUSH(p.remainders[0], *index);
    nanos gain = predictor_gain(&p, REMAINDER(0));
    predictor_end(&p);
    return gain;
}
