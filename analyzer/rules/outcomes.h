/* What the replay predicts for sets of fixes. Each set is replayed once, and those that are wanted
 * before any is asked for are replayed side by side. */
#ifndef CUWHY_RULES_OUTCOMES_H
#define CUWHY_RULES_OUTCOMES_H

#include "rules/rule.h"

/* A bit for each chosen finding, and after those one for all of a rule's other findings. */
typedef uint64_t fix_set;
enum { MOST_CHOSEN = 48, MOST_REMAINDERS = 16 };
#define FIX(position) ((fix_set)1 << (position))
#define REMAINDER(position) FIX(MOST_CHOSEN + (position))

typedef struct {
    fix_set fixes;
    nanos time;
} outcome;

typedef struct {
    analysis *a;
    index_list chosen; /* findings, by the time that they held */
    index_list remainders[MOST_REMAINDERS];
    size_t remainder_count;
    VECTOR(outcome) outcomes;
    size_t replayed; /* the outcomes after so many are only wanted */
    size_t workers;
} predictor;

void predictor_begin(predictor *p, analysis *a);
void predictor_end(predictor *p);

/* Returns whether it has yet to be replayed. */
bool want(predictor *p, fix_set fixes);
nanos gain_of(predictor *p, fix_set fixes);

/* Adds the set's findings to the list; those of one rule come by the time that they held. */
void list_fixes(const predictor *p, fix_set fixes, index_list *findings);

static inline finding *chosen(const predictor *p, size_t position)
{
    return &p->a->findings.items[p->chosen.items[position]];
}

#endif
