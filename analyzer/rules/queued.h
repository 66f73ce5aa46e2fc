/* What the rules that explain a queue for the hardware share. */
#ifndef CUWHY_RULES_QUEUED_H
#define CUWHY_RULES_QUEUED_H

#include "rules/rule.h"

typedef bool (*queued_test)(const operation *o, const op_model *timed);

/* Of a call's operations that were queued, the one that waited longest; or 0. */
static inline uint32_t longest_queued(const model *m, const call *c, queued_test was_queued)
{
    uint32_t longest = 0;
    EACH_OP (op, c)
        if (was_queued(&m->t->ops.items[op], &m->ops[op]) &&
            m->ops[op].delay > m->ops[longest].delay)
            longest = op;
    return longest;
}

static inline match match_queued(const model *m, const call *c, queued_test was_queued)
{
    nanos delay = m->ops[longest_queued(m, c, was_queued)].delay;
    return (match){.offends = delay > 0, .qualifies = delay > NORMAL_LATENCY, .held = delay};
}

#endif
