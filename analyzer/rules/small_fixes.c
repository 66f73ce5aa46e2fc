/* A wait on each of a hundred lines, or a thousand starved streams, can cost most of a run though
 * no one of them is worth a warning. A rule's small findings are therefore also judged as one fix.
 * They are then warnings by their joint gain, and the first of them speaks for the rest. */
#include "rules/small_fixes.h"

typedef struct {
    const rule *rule;
    fix_set fixes;
    nanos held;
} crowd;

typedef VECTOR(crowd) crowd_list;

static void join(const analysis *a, crowd_list *crowds, fix_set fix, uint32_t index)
{
    const finding *f = &a->findings.items[index];
    size_t at = 0;
    while (at < crowds->count && crowds->items[at].rule != f->rule)
        at++;
    if (at == crowds->count)
        PUSH(*crowds, (crowd){.rule = f->rule});
    crowds->items[at].fixes |= fix;
    crowds->items[at].held = MIN(crowds->items[at].held + f->held, model_span(a->m));
}

static crowd_list gather_crowds(const predictor *p, fix_set warned)
{
    crowd_list crowds = {0};
    for (size_t i = 0; i < p->chosen.count; i++)
        if (!(warned & FIX(i)))
            join(p->a, &crowds, FIX(i), p->chosen.items[i]);
    for (size_t i = 0; i < p->remainder_count; i++)
        EACH (index, p->remainders[i])
            join(p->a, &crowds, REMAINDER(i), *index);
    return crowds;
}

/* `own` with as little company as it pays in; or 0 if it adds too little to `others`. */
static fix_set company_for(predictor *p, fix_set own, fix_set others)
{
    nanos adds = gain_of(p, others | own) - gain_of(p, others);
    if (!is_significant(p->a, adds))
        return 0;
    nanos alone = gain_of(p, own);
    return is_significant(p->a, alone) && alone * 2 >= adds ? own : others | own;
}

/* Leaves out those that held far less than most. If members gain their share alone, it also leaves
 * out those that gain next to nothing: a necessary wait can hold longest of all. */
static index_list culprits_among(const predictor *p, const crowd *all, nanos gain)
{
    const finding *findings = p->a->findings.items;
    index_list members = {0};
    list_fixes(p, all->fixes, &members);
    nanos best = 0;
    EACH (index, members)
        best = MAX(best, findings[*index].gain);
    index_list culprits = {0};
    EACH (index, members) {
        const finding *f = &findings[*index];
        nanos share = gain / (nanos)members.count;
        nanos median_held = findings[members.items[members.count / 2]].held;
        if (f->gain != NO_TIME && best >= share / 4 ? f->gain >= MAX(share, f->held) / 20
                                                    : f->held >= median_held / 4)
            PUSH(culprits, *index);
    }
    free(members.items);
    return culprits;
}

static int warnings_first(const void *left, const void *right, void *shared)
{
    const analysis *a = shared;
    uint32_t one = *(const uint32_t *)left;
    uint32_t other = *(const uint32_t *)right;
    int order = COMPARE(is_significant(a, best_gain(&a->findings.items[other])),
                        is_significant(a, best_gain(&a->findings.items[one])));
    return order ? order : COMPARE(one, other);
}

/* The speaker is the first in the program, which timing does not change. It names all the company
 * in its needs, and the others name only it. */
static void warn_of(predictor *p, const crowd *all, fix_set company)
{
    finding *findings = p->a->findings.items;
    nanos gain = gain_of(p, company);
    p->a->total_gain = MAX(p->a->total_gain, gain);
    index_list everyone = {0};
    list_fixes(p, company, &everyone);
    index_list culprits = culprits_among(p, all, gain);
    uint32_t speaker = UINT32_MAX;
    EACH (index, culprits)
        speaker = MIN(speaker, *index);
    EACH (index, culprits) {
        finding *f = &findings[*index];
        *(everyone.count > 1 ? &f->joint_gain : &f->gain) = gain;
        f->companions = everyone.count - 1;
        f->is_spoken_for = *index != speaker;
        if (f->is_spoken_for)
            PUSH(f->needs, speaker);
    }
    if (everyone.count)
        qsort_r(everyone.items, everyone.count, sizeof(uint32_t), warnings_first, p->a);
    EACH (index, everyone)
        if (culprits.count && *index != speaker)
            PUSH(findings[speaker].needs, *index);
    free(culprits.items);
    free(everyone.items);
}

static bool leaves_much(predictor *p, fix_set everything, fix_set fixes)
{
    return is_significant(p->a, gain_of(p, everything) - gain_of(p, fixes));
}

/* Returns the fixes of the crowds that pay. */
static fix_set judge_one_by_one(predictor *p, const crowd_list *crowds, fix_set warned)
{
    fix_set paying = 0;
    EACH (each, *crowds)
        if (could_matter(p->a, each->held))
            want(p, warned | each->fixes);
    EACH (each, *crowds) {
        fix_set company = could_matter(p->a, each->held) ? company_for(p, each->fixes, warned) : 0;
        if (company) {
            warn_of(p, each, company);
            paying |= each->fixes;
        }
    }
    return paying;
}

/* A free after every wait, say: with either one left, the other's fix gains nothing. */
static void judge_together(predictor *p, const crowd_list *crowds, fix_set everything,
                           fix_set warned)
{
    EACH (each, *crowds)
        if (!(each->fixes & warned))
            want(p, everything & ~each->fixes);
    fix_set essential = 0;
    EACH (each, *crowds)
        if (!(each->fixes & warned) && leaves_much(p, everything, everything & ~each->fixes))
            essential |= each->fixes;
    fix_set company = company_for(p, essential, warned);
    EACH (each, *crowds)
        if (each->fixes & essential)
            warn_of(p, each, company ? company : everything);
}

void judge_small_fixes(predictor *p, fix_set everything)
{
    fix_set warned = 0;
    for (size_t i = 0; i < p->chosen.count; i++)
        warned |= is_significant(p->a, best_gain(chosen(p, i))) ? FIX(i) : 0;
    if (!leaves_much(p, everything, warned))
        return;
    crowd_list crowds = gather_crowds(p, warned);
    warned |= judge_one_by_one(p, &crowds, warned);
    if (leaves_much(p, everything, warned))
        judge_together(p, &crowds, everything, warned);
    free(crowds.items);
}
