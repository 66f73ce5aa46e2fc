#include "model/ordering.h"

const call_order order_of_kind[CALL_KIND_COUNT] = {
    [CALL_GRAPH_LAUNCH] = {.records_unseen = true},
    [CALL_HOST_FUNCTION] = {.signals = SIGNALS_HOST},
    [CALL_COPY] = {.promises_its_hold = true},
    [CALL_EVENT_RECORD] = {.signals = SIGNALS_EVENT},
    [CALL_STREAM_WRITE_VALUE] = {.signals = SIGNALS_VALUE},
    [CALL_STREAM_WAIT_EVENT] = {.stream_awaits = AWAITS_EVENT},
    [CALL_STREAM_WAIT_VALUE] = {.stream_awaits = AWAITS_VALUE},
    [CALL_STREAM_SYNC] = {.host_awaits = AWAITS_STREAM},
    [CALL_STREAM_QUERY] = {.host_awaits = AWAITS_STREAM},
    [CALL_EVENT_SYNC] = {.host_awaits = AWAITS_EVENT},
    [CALL_EVENT_QUERY] = {.host_awaits = AWAITS_EVENT},
    [CALL_DEVICE_SYNC] = {.host_awaits = AWAITS_CONTEXT},
    [CALL_DEVICE_RESET] = {.promises_its_hold = true},
};

bool wait_is_promised(const trace *t, const call *c, hold_kind hold)
{
    call_order order = order_of_call(c);
    return order.host_awaits || order.promises_its_hold ||
           (hold == HOLD_OWN_END && (t->launch_blocking || c->kind == CALL_MEMSET));
}

bool is_meant_to_block(const call *c)
{
    return order_of_call(c).promises_its_hold;
}

void note_sync_memops(synchronous_memory *memory, const trace *t, const call *c)
{
    if (c->kind != CALL_SYNC_MEMOPS || !took_effect(c))
        return;
    memory->everywhere |= !c->access_set;
    EACH_ACCESS (access, t, c) {
        memory->everywhere |= !access->allocation;
        memory->on_allocation[access->allocation] = true;
    }
}

bool is_made_synchronous(const synchronous_memory *memory, const trace *t, const call *c)
{
    if (c->kind != CALL_COPY && c->kind != CALL_MEMSET)
        return false;
    bool found = memory->everywhere;
    EACH_ACCESS (access, t, c)
        found |= memory->on_allocation[access->allocation] ||
                 (c->kind == CALL_MEMSET && is_host_memory(access->memory));
    return found && !name_has(t, c, "Async");
}

static bool would_signal_host(const trace *t, const call *c)
{
    call_order order = order_of_kind[c->kind];
    bool found = order.signals == SIGNALS_HOST || order.signals == SIGNALS_VALUE;
    /* A batch of memory operations has the kind of a wait. */
    if (order.stream_awaits == AWAITS_VALUE)
        EACH_ACCESS (access, t, c)
            found |= access->mode == ACCESS_WRITE;
    return found;
}

bool signals_host(const trace *t, const call *c)
{
    return took_effect(c) && would_signal_host(t, c);
}

node_order order_of_node(const trace *t, const call *c)
{
    if (c->result)
        return (node_order){0};
    if (c->kind == CALL_GRAPH_NODE || c->kind == CALL_GRAPH_UPDATE)
        return (node_order){.records_event = c->event && c->flags & CALL_RECORDS_EVENT,
                            .awaits_event = c->event && !(c->flags & CALL_RECORDS_EVENT),
                            .awaits_outside = c->flags & CALL_WAITS_OUTSIDE,
                            .signals_host = c->flags & CALL_SIGNALS_HOST};
    if (!(c->flags & CALL_CAPTURED))
        return (node_order){0};
    /* Any other captured record or wait is only an edge inside the graph. */
    bool external = c->event && c->value & EVENT_EXTERNAL;
    call_order order = order_of_kind[c->kind];
    return (node_order){.records_event = external && order.signals == SIGNALS_EVENT,
                        .awaits_event = external && order.stream_awaits == AWAITS_EVENT,
                        .awaits_outside = order.stream_awaits == AWAITS_VALUE,
                        .signals_host = would_signal_host(t, c)};
}

bool serialises_peers(const trace *t, const call *c, uint32_t contexts[PEER_CONTEXTS])
{
    if (c->kind != CALL_COPY || !took_effect(c))
        return false;
    contexts[0] = contexts[1] = 0;
    contexts[2] = c->context;
    EACH_ACCESS (access, t, c)
        if (access->memory == MEMORY_DEVICE)
            contexts[access->mode == ACCESS_WRITE] =
                t->calls.items[t->allocations.items[access->allocation].created_by].context;
    return (contexts[0] && contexts[1] && contexts[0] != contexts[1]) || name_has(t, c, "Peer");
}

bool is_context_event(const trace *t, const call *c)
{
    return !c->stream && c->event && order_of_call(c).enters_stream && name_has(t, c, "cuCtx");
}
