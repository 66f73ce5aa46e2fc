#include "predict/small_fixes.h"

/* A member that held, or gained, less than one part in so many of what is typical of its group is
 * another kind of call, such as one that runs once beside others that run in every lap. */
enum { ATYPICAL_FACTOR = 4 };
/* A fix that wins back less than one part in so many of what its calls held changes nothing. */
enum { USELESS_FACTOR = 20 };

typedef struct {
    const rule *rule;
    fix_set fixes;
    nanos held;
} small_group;

typedef VECTOR(small_group) group_list;

static void join(const predictor *p, group_list *groups, fix_set fix, uint32_t index)
{
    const finding *f = &p->findings->items[index];
    size_t at = 0;
    while (at < groups->count && groups->items[at].rule != f->rule)
        at++;
    if (at == groups->count)
        PUSH(*groups, (small_group){.rule = f->rule});
    groups->items[at].fixes |= fix;
    groups->items[at].held = MIN(groups->items[at].held + f->held, model_span(p->run->m));
}

static group_list gather_groups(const predictor *p, fix_set warned)
{
    group_list groups = {0};
    for (size_t i = 0; i < p->chosen.count; i++)
        if (!(warned & FIX(i)))
            join(p, &groups, FIX(i), p->chosen.items[i]);
    for (size_t i = 0; i < p->remainder_count; i++)
        EACH (index, p->remainders[i])
            join(p, &groups, REMAINDER(i), *index);
    return groups;
}

/* Returns `own` if it pays alone, `own` and `others` if it pays only with them, and else 0. */
static fix_set least_that_pays(predictor *p, fix_set own, fix_set others)
{
    nanos adds = predictor_gain(p, others | own) - predictor_gain(p, others);
    if (!is_significant(p->run, adds))
        return 0;
    nanos alone = predictor_gain(p, own);
    return is_significant(p->run, alone) && !is_less_than_half(alone, adds) ? own : others | own;
}

/* The members that the group's gain really comes from. If they gain about their share each alone,
 * that is the test, since a wait that is needed can hold longest of all and gain nothing. If they
 * gain only together, the time that they held is the only guide. */
static index_list contributors_of(const predictor *p, const small_group *all, nanos gain)
{
    const finding *findings = p->findings->items;
    const payoff *payoffs = p->result->payoffs;
    index_list members = {0};
    predictor_list(p, all->fixes, &members);
    nanos best = 0;
    EACH (index, members)
        best = MAX(best, payoffs[*index].gain);
    index_list contributors = {0};
    EACH (index, members) {
        nanos alone = payoffs[*index].gain;
        nanos held = findings[*index].held;
        nanos share = gain / (nanos)members.count;
        nanos median_held = findings[members.items[members.count / 2]].held;
        bool gains_tell = alone != NO_TIME && best >= share / ATYPICAL_FACTOR;
        if (gains_tell ? alone >= MAX(share, held) / USELESS_FACTOR
                       : held >= median_held / ATYPICAL_FACTOR)
            PUSH(contributors, *index);
    }
    free(members.items);
    return contributors;
}

static int warnings_first(const void *left, const void *right, void *shared)
{
    const predictor *p = shared;
    uint32_t one = *(const uint32_t *)left;
    uint32_t other = *(const uint32_t *)right;
    int order = COMPARE(is_significant(p->run, best_gain(&p->result->payoffs[other])),
                        is_significant(p->run, best_gain(&p->result->payoffs[one])));
    return order ? order : COMPARE(one, other);
}

/* The member that is shown is the first in the program, which timing does not change. It names all
 * the other fixes in its needs, and they name only it. */
static void share_joint_gain(predictor *p, const small_group *all, fix_set together, fix_set warned)
{
    payoff *payoffs = p->result->payoffs;
    nanos gain = predictor_gain(p, together);
    nanos of_warnings = predictor_gain(p, together & warned);
    p->result->total_gain = MAX(p->result->total_gain, gain);
    index_list everyone = {0};
    predictor_list(p, together, &everyone);
    index_list contributors = contributors_of(p, all, gain);
    uint32_t shown = UINT32_MAX;
    EACH (index, contributors)
        shown = MIN(shown, *index);
    EACH (index, contributors) {
        payoff *f = &payoffs[*index];
        *(everyone.count > 1 ? &f->joint_gain : &f->gain) = gain;
        f->without_it = of_warnings;
        f->other_fixes = everyone.count - 1;
        f->folded = *index != shown;
        if (f->folded)
            PUSH(f->needs, shown);
    }
    if (everyone.count)
        qsort_r(everyone.items, everyone.count, sizeof(uint32_t), warnings_first, p);
    EACH (index, everyone)
        if (contributors.count && *index != shown)
            PUSH(payoffs[shown].needs, *index);
    free(contributors.items);
    free(everyone.items);
}

static bool leaves_much(predictor *p, fix_set everything, fix_set fixes)
{
    return is_significant(p->run, predictor_gain(p, everything) - predictor_gain(p, fixes));
}

/* Returns the fixes of the groups that pay. */
static fix_set try_each_group(predictor *p, const group_list *groups, fix_set warned)
{
    fix_set paying = 0;
    EACH (each, *groups)
        if (could_be_significant(p->run, each->held))
            predictor_request(p, warned | each->fixes);
    EACH (each, *groups) {
        fix_set together =
            could_be_significant(p->run, each->held) ? least_that_pays(p, each->fixes, warned) : 0;
        if (together) {
            share_joint_gain(p, each, together, warned);
            paying |= each->fixes;
        }
    }
    return paying;
}

/* A free after every wait, say: with either one left, the other's fix gains nothing. */
static void try_groups_together(predictor *p, const group_list *groups, fix_set everything,
                                fix_set warned)
{
    EACH (each, *groups)
        if (!(each->fixes & warned))
            predictor_request(p, everything & ~each->fixes);
    fix_set essential = 0;
    EACH (each, *groups)
        if (!(each->fixes & warned) && leaves_much(p, everything, everything & ~each->fixes))
            essential |= each->fixes;
    fix_set together = least_that_pays(p, essential, warned);
    EACH (each, *groups)
        if (each->fixes & essential)
            share_joint_gain(p, each, together ? together : everything, warned);
}

void predict_small_fixes(predictor *p, fix_set everything)
{
    fix_set warned = 0;
    for (size_t i = 0; i < p->chosen.count; i++)
        warned |= is_significant(p->run, best_gain(payoff_of_chosen(p, i))) ? FIX(i) : 0;
    if (!leaves_much(p, everything, warned))
        return;
    group_list groups = gather_groups(p, warned);
    warned |= try_each_group(p, &groups, warned);
    if (leaves_much(p, everything, warned))
        try_groups_together(p, &groups, everything, warned);
    free(groups.items);
}
