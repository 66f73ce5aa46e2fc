/* Fixes in the words of the framework that made the call. */
#ifndef CUWHY_RULES_FRAMEWORKS_H
#define CUWHY_RULES_FRAMEWORKS_H

#include "rules/rule.h"

typedef enum {
    FRAMEWORK_NONE,
    FRAMEWORK_TORCH,
    FRAMEWORK_CUPY,
    FRAMEWORK_JAX,
    FRAMEWORK_NUMBA
} framework;

framework framework_of_call(const trace *t, uint32_t index);

/* Whether this is the first upload of a PyTorch step, before which it waits for its data. */
bool awaits_batch(const model *m, uint32_t index);

/* Rewords a finding's fix, if its call came from a framework. */
void translate_fix(const analysis *a, finding *f);

#endif
