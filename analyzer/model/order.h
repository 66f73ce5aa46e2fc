/* Whether one call's work is sure to be done before another's starts, whatever the timing. It walks
 * the calls in order, with a vector clock for each stream and event.
 *
 * Where a trace cannot tell, it answers yes, so that no race is claimed on a guess: what any thread
 * knows to be done, all threads are taken to know; the waits that frees and pageable copies make in
 * practice count; and a wait on something outside the trace follows everything before it. */
#ifndef CUWHY_MODEL_ORDER_H
#define CUWHY_MODEL_ORDER_H

#include "model/heap.h"
#include "model/model.h"

/* A stream, and its last call that is done. Stream 0 stands for all streams. */
typedef struct {
    uint32_t stream, call;
} clock_entry;

/* Sorted by stream, and without what the host knows already. */
typedef VECTOR(clock_entry) vector_clock;

typedef struct {
    const model *m;
    uint32_t now; /* the call that was stepped to last */
    vector_clock *streams, *events;
    bool *recorded;               /* by event */
    bool *recorded_unseen;        /* by event: perhaps by a graph or another process */
    uint32_t *host;               /* by stream: its last call that the host knows to be done */
    uint32_t *drained;            /* by context */
    VECTOR(vector_clock) signals; /* what each host function tells the host by running */
    heap due_signals;
    vector_clock merged;
    bool hidden_records; /* graphs and launch attributes can record events without a call */
} order;

void order_begin(order *o, const model *m);
void order_end(order *o);

/* Each call is entered, may then be asked about, and is left. */
void order_enter(order *o, uint32_t index);
void order_leave(order *o);

bool host_knows_done(const order *o, uint32_t earlier);
bool precedes_current(const order *o, uint32_t earlier);

/* Whether the event surely has no record yet. */
bool is_unrecorded(const order *o, uint32_t event);

#endif
