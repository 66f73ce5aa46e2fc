/* A wait on each of a hundred lines, or a thousand starved streams, can cost most of a run though
 * no one of them is worth a warning. A rule's small findings are therefore also judged as one fix,
 * which the largest of them speaks for. */
#include "rules/small_fixes.h"

typedef struct {
    fix_set fixes;
    uint32_t largest;
    nanos held;
} crowd;

typedef VECTOR(crowd) crowd_list;

static void join(const analysis *a, crowd_list *crowds, fix_set fix, uint32_t index)
{
    const finding *findings = a->findings.items;
    size_t at = 0;
    while (at < crowds->count && findings[crowds->items[at].largest].rule != findings[index].rule)
        at++;
    if (at == crowds->count)
        PUSH(*crowds, (crowd){.largest = index});
    crowd *joined = &crowds->items[at];
    joined->fixes |= fix;
    joined->held = MIN(joined->held + findings[index].held, model_span(a->m));
}

/* Both lists are by the time held, so a crowd's first member is its largest. */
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

static void speak_for(predictor *p, uint32_t largest, fix_set company)
{
    finding *f = &p->a->findings.items[largest];
    index_list members = {0};
    list_fixes(p, company, &members);
    EACH (other, members)
        if (*other != largest)
            PUSH(f->needs, *other);
    free(members.items);
    *(f->needs.count ? &f->joint_gain : &f->gain) = gain_of(p, company);
    p->a->total_gain = MAX(p->a->total_gain, gain_of(p, company));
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
            speak_for(p, each->largest, company);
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
            speak_for(p, each->largest, company ? company : everything);
}

void judge_small_fixes(predictor *p, fix_set everything)
{
    fix_set warned = 0;
    for (size_t i = 0; i < p->chosen.count; i++)
        warned |= is_significant(p->a, best_gain(chosen(p, i))) ? FIX(i) : 0;
    if (warned == everything || !leaves_much(p, everything, warned))
        return;
    crowd_list crowds = gather_crowds(p, warned);
    warned |= judge_one_by_one(p, &crowds, warned);
    if (leaves_much(p, everything, warned))
        judge_together(p, &crowds, everything, warned);
    free(crowds.items);
}
