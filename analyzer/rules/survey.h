/* The facts about a run that several rules need. They are gathered once, before any rule runs. */
#ifndef CUWHY_RULES_SURVEY_H
#define CUWHY_RULES_SURVEY_H

#include "model/usage.h"
#include "rules/capture.h"
#include "rules/host/early.h"
#include "rules/races/search.h"
#include "rules/significance.h"
#include "rules/timers.h"

/* What a call did to other streams, as a legacy-stream or load fence or by holding a lock. */
typedef struct {
    nanos delay;
    uint32_t victim; /* the call that it held up most */
    bool met_work;   /* a legacy-stream call that followed unfinished work */
    bool held_work;  /* one that unfinished work had to follow */
} fence_effect;

/* An NCCL kernel's time is partly a wait for other ranks, which no fix in this one shortens. */
typedef struct {
    uint32_t last_call;
    uint64_t count;
    nanos time;
} collective_kernels;

typedef struct {
    const model *m;
    const trace *t;
    usage usage;
    const fence_effect *fences;         /* by call */
    const uint32_t *released;           /* by call: the allocation that it frees */
    const uint32_t *site_calls;         /* by site: how many are judged */
    const uint32_t *stack_calls;        /* by stack: the same */
    const bool *stack_is_shared;        /* by stack: two threads were in its call at once */
    uint32_t first_kernel, last_kernel; /* calls */
    ordering_faults faults;
    early_accesses early;
    collective_kernels collectives;
    benchmark_loops benchmark;
    capture_map captures;
} survey;

void survey_take(survey *run, const model *m);
void survey_free(survey *run);

static inline bool is_significant(const survey *run, nanos time)
{
    return time > 0 && time >= significant_part(model_span(run->m));
}

static inline bool spreads_work_over_streams(const survey *run)
{
    return run->m->host.own_streams > 1;
}

#endif
