#ifndef CUWHY_RULES_SMALL_FIXES_H
#define CUWHY_RULES_SMALL_FIXES_H

#include "rules/outcomes.h"

/* Goes after the chosen findings have been judged one by one. */
void judge_small_fixes(predictor *p, fix_set everything);

/* The time that a call held does not bound its fix's gain, so this leaves a margin below 2%. */
static inline bool could_matter(const analysis *a, nanos held)
{
    return held > 0 && held >= model_span(a->m) / 200;
}

#endif
