/* How sure it is that two unordered uses of one allocation are a race. */
#ifndef CUWHY_RULES_RACE_JUDGE_H
#define CUWHY_RULES_RACE_JUDGE_H

#include "common/map.h"
#include "model/footprint.h"
#include "rules/races.h"

typedef struct {
    uint32_t allocation, stream;
    uint64_t address;
} kernel_pointer;

typedef struct {
    const model *m;
    VECTOR(kernel_pointer) pointers; /* all that kernels were given, sorted */
    bool *shared;                    /* by allocation: several streams use it */
    bool *used_by_offset; /* by allocation: a part of it is copied that no kernel points into */
    parameter_kinds *parameters; /* by function */
    uint8_t *frameworks;         /* by stack, plus 1 */
} race_judge;

void race_judge_begin(race_judge *j, const model *m);
void race_judge_end(race_judge *j);

/* `named` holds the access: the call itself, or a captured one that it runs. */
memory_use use_of(const race_judge *j, uint32_t index, const call *named,
                  const memory_access *access);

race_level judge_race(const race_judge *j, const memory_use *a, const memory_use *b);

static inline bool is_pointer(const memory_use *use)
{
    return use->access.mode == ACCESS_ARGUMENT;
}

static inline bool is_lifetime_call(const call *c)
{
    return c->kind == CALL_ALLOC_ASYNC || c->kind == CALL_FREE_ASYNC;
}

#endif
