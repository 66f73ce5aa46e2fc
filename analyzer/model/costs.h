/* What calls and operations cost in a replay: as recorded, without the tracer, and after an edit.
 */
#ifndef CUWHY_MODEL_COSTS_H
#define CUWHY_MODEL_COSTS_H

#include "model/model.h"

typedef struct {
    nanos gap, lead, tail;
} call_cost;

typedef struct {
    nanos body, tail; /* in its pool */
    nanos after;      /* holding only its stream */
    nanos issue_delay, edge_delay, release_delay;
    uint16_t pool;
} op_cost;

/* With no plan, the costs are those of the traced run. */
call_cost cost_of_call(const model *m, const edit_set *plan, uint32_t index);
op_cost cost_of_op(const model *m, const edit_set *plan, uint32_t op);

#endif
