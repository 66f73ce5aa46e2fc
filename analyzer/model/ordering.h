/* CUDA's ordering rules. They stand here and nowhere else. The graph (for the replay), the vector
 * clocks (for the race check) and the buffers' conflicts (for the edits) all ask here what a call
 * orders, and never look at its kind themselves.
 *
 *  - Work in one stream runs in the order of its calls.
 *  - Work in the legacy default stream follows all earlier work in its context's blocking streams,
 *    and precedes all their later work.
 *  - A wait for an event binds to the record that is the latest when the wait is called.
 *  - A graph's nodes can record events, wait for them and signal the host, at each of its launches.
 *  - The table in ordering.c gives what each kind of call waits for and signals. */
#ifndef CUWHY_MODEL_ORDERING_H
#define CUWHY_MODEL_ORDERING_H

#include "model/holds.h"
#include "trace/calls.h"

typedef enum {
    AWAITS_NOTHING,
    AWAITS_STREAM, /* all earlier work in the call's stream */
    AWAITS_EVENT,
    AWAITS_VALUE,  /* a word in memory, which anyone may write */
    AWAITS_CONTEXT /* all earlier work in the call's context */
} awaited_thing;

typedef enum { SIGNALS_NOTHING, SIGNALS_EVENT, SIGNALS_VALUE, SIGNALS_HOST } signalled_thing;

typedef struct {
    bool enters_stream;
    uint8_t stream_awaits;  /* awaited_thing: what its stream waits for at this place */
    uint8_t signals;        /* signalled_thing: what learns that its stream got to this place */
    uint8_t host_awaits;    /* awaited_thing: what is done when it returns with success */
    bool promises_its_hold; /* CUDA guarantees the wait that it was seen to make */
    bool records_unseen;    /* it can record events that no call names */
} call_order;

extern const call_order order_of_kind[CALL_KIND_COUNT];

/* A call that failed, or was only captured into a graph, orders nothing. */
static inline call_order order_of_call(const call *c)
{
    if (!took_effect(c))
        return (call_order){0};
    call_order order = order_of_kind[c->kind];
    order.enters_stream = kind_has(c->kind, KIND_ENTERS_STREAM);
    order.records_unseen |= (c->flags & CALL_PROGRAMMATIC) != 0;
    if (c->flags & CALL_RECORDS_EVENT && c->kind == CALL_LAUNCH)
        order.signals = SIGNALS_EVENT;
    return order;
}

typedef enum {
    LEGACY_IGNORES,
    LEGACY_MAY_OBEY, /* the stream's flags are unknown */
    LEGACY_OBEYS,
    LEGACY_FENCES /* the legacy stream itself */
} legacy_role;

static inline legacy_role legacy_role_of(stream_kind kind)
{
    static const legacy_role roles[STREAM_KIND_COUNT] = {[STREAM_UNKNOWN] = LEGACY_MAY_OBEY,
                                                         [STREAM_LEGACY] = LEGACY_FENCES,
                                                         [STREAM_PER_THREAD] = LEGACY_OBEYS,
                                                         [STREAM_BLOCKING] = LEGACY_OBEYS,
                                                         [STREAM_NON_BLOCKING] = LEGACY_IGNORES};
    return roles[kind];
}

/* A programmatic launch may start before its stream's previous kernel has ended. */
static inline bool may_overlap_predecessor(const call *c)
{
    return c->flags & CALL_PROGRAMMATIC;
}

/* Whether a program may rely on this call's wait. A free or a pageable copy is only seen to wait.
 */
bool wait_is_promised(const trace *t, const call *c, hold_kind hold);

/* Whether the program takes this call's work to be done once the call has returned. */
bool is_meant_to_block(const call *c);

/* What the calls so far have set SYNC_MEMOPS on. A context's flag is taken to hold for all. */
typedef struct {
    bool everywhere;
    bool *on_allocation;
} synchronous_memory;

void note_sync_memops(synchronous_memory *memory, const trace *t, const call *c);

/* Whether a plain memset or copy, which might return early, returns only when it is done. */
bool is_made_synchronous(const synchronous_memory *memory, const trace *t, const call *c);

/* Whether the host can see its stream get to this call, with no CUDA call of its own: a host
 * function runs, or a value is written that it may poll. */
bool signals_host(const trace *t, const call *c);

/* What a graph's launches do beyond their stream, because of the node that this call made. */
typedef struct {
    bool records_event, awaits_event; /* the call's event */
    bool awaits_outside;              /* a value or a semaphore */
    bool signals_host;
} node_order;

node_order order_of_node(const trace *t, const call *c);

/* cudaMemcpyPeer, and any plain copy between two devices, is serialised with all work on the
 * source, the destination and the current device. Fills in those contexts and returns true, if the
 * call is such a copy. */
enum { PEER_CONTEXTS = 3 };
bool serialises_peers(const trace *t, const call *c, uint32_t contexts[PEER_CONTEXTS]);

/* Whether a call records an event after all work in its context, or makes all later work there wait
 * for one. A trace does not say which streams belong to a green context. */
bool is_context_event(const trace *t, const call *c);

#endif
