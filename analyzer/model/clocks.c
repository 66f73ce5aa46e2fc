#include "model/clocks.h"

#include "common/search.h"
#include "model/ordering.h"

void clocks_begin(stream_clocks *o, const model *m)
{
    const trace *t = m->t;
    *o = (stream_clocks){.m = m,
                         .streams = NEW_ARRAY(vector_clock, t->streams.count),
                         .events = NEW_ARRAY(vector_clock, t->events.count),
                         .recorded = NEW_ARRAY(bool, t->events.count),
                         .recorded_unseen = NEW_ARRAY(bool, t->events.count),
                         .host = NEW_ARRAY(uint32_t, t->streams.count),
                         .drained = NEW_ARRAY(uint32_t, t->devices.count),
                         .busy_until = NEW_ARRAY(nanos, t->streams.count)};
    o->recorded_unseen[0] = true;
    EACH_ROW (event, t->events)
        o->recorded_unseen[event] = t->events.items[event] & EVENT_INTERPROCESS;
}

void clocks_end(stream_clocks *o)
{
    for (size_t i = 0; i < o->m->t->streams.count; i++)
        free(o->streams[i].items);
    for (size_t i = 0; i < o->m->t->events.count; i++)
        free(o->events[i].items);
    EACH (signal, o->signals)
        free(signal->items);
    void *arrays[] = {o->streams,
                      o->events,
                      o->recorded,
                      o->recorded_unseen,
                      o->host,
                      o->drained,
                      o->signals.items,
                      o->due_signals.items,
                      o->merged.items,
                      o->busy_until,
                      o->awaited_by_nodes.items,
                      o->nodes.recorded_events.items,
                      o->nodes.awaited_events.items};
    map_free(&o->nodes.listed);
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}

static uint32_t *drained_at(const stream_clocks *o, uint32_t context)
{
    return &o->drained[o->m->t->contexts.items[context]];
}

bool clocks_host_knows_done(const stream_clocks *o, uint32_t earlier)
{
    const call *c = &o->m->t->calls.items[earlier];
    uint32_t known_at = known_done_at(o->m, earlier);
    return (known_at && known_at < o->now) || MAX(o->host[c->stream], o->host[0]) >= earlier ||
           *drained_at(o, c->context) > earlier;
}

static uint32_t reached(const vector_clock *clock, uint32_t stream_index)
{
    size_t low = FIRST_NOT(at, 0, clock->count, clock->items[at].stream < stream_index);
    return low < clock->count && clock->items[low].stream == stream_index ? clock->items[low].call
                                                                          : 0;
}

bool clocks_precedes(const stream_clocks *o, uint32_t earlier)
{
    const call *calls = o->m->t->calls.items;
    const vector_clock *clock = &o->streams[calls[o->now].stream];
    return calls[earlier].stream == calls[o->now].stream || clocks_host_knows_done(o, earlier) ||
           MAX(reached(clock, calls[earlier].stream), reached(clock, 0)) >= earlier;
}

bool clocks_event_is_unrecorded(const stream_clocks *o, uint32_t event)
{
    return !o->recorded[event] && !o->recorded_unseen[event] && !o->hidden_records &&
           o->m->t->windows.count == 1 && !may_be_recorded_in_a_gap(o->m->t, event, o->now);
}

static void merge(stream_clocks *o, vector_clock *into, const clock_entry *from, size_t count)
{
    o->merged.count = 0;
    for (size_t i = 0, j = 0; i < into->count || j < count;) {
        int side = i == into->count ? 1
                   : j == count     ? -1
                                    : COMPARE(into->items[i].stream, from[j].stream);
        clock_entry next =
            side < 0 || (!side && into->items[i].call > from[j].call) ? into->items[i] : from[j];
        i += side <= 0;
        j += side >= 0;
        if (!next.stream || !clocks_host_knows_done(o, next.call))
            PUSH(o->merged, next);
    }
    vector_clock spare = *into;
    *into = o->merged;
    o->merged = spare;
}

static void merge_entry(stream_clocks *o, vector_clock *into, uint32_t stream_index, uint32_t index)
{
    merge(o, into, &(clock_entry){stream_index, index}, 1);
}

/* What is done once the call's own work is. */
static void merge_call(stream_clocks *o, vector_clock *into, uint32_t index)
{
    uint32_t stream_index = o->m->t->calls.items[index].stream;
    merge(o, into, o->streams[stream_index].items, o->streams[stream_index].count);
    merge_entry(o, into, stream_index, index);
}

static void tell_host(stream_clocks *o, const vector_clock *clock)
{
    EACH (entry, *clock)
        o->host[entry->stream] = MAX(o->host[entry->stream], entry->call);
}

/* Marks the calls before `until` as done, in the contexts that a copy between devices serialises.
 */
static void fence_peers(stream_clocks *o, const call *c, uint32_t until)
{
    uint32_t contexts[PEER_CONTEXTS];
    if (serialises_peers(o->m->t, c, contexts))
        for (size_t i = 0; i < PEER_CONTEXTS; i++)
            *drained_at(o, contexts[i]) = until;
}

static void merge_clock(stream_clocks *o, vector_clock *into, const vector_clock *from)
{
    if (from->count && from != into)
        merge(o, into, from->items, from->count);
}

static void await_event(stream_clocks *o, vector_clock *clock, uint32_t event)
{
    if (o->recorded[event] && !o->recorded_unseen[event])
        merge_clock(o, clock, &o->events[event]);
    else if (!clocks_event_is_unrecorded(o, event))
        merge_entry(o, clock, 0, o->now);
}

static void await_for_nodes(stream_clocks *o, vector_clock *clock)
{
    if (o->nodes.await_outside)
        merge_entry(o, clock, 0, o->now);
    /* A node often waits for an event that nothing has recorded yet, which hides no record. */
    EACH (event, o->nodes.awaited_events)
        if (o->recorded[*event] || o->recorded_unseen[*event])
            await_event(o, &o->awaited_by_nodes, *event);
    merge_clock(o, clock, &o->awaited_by_nodes);
}

void clocks_enter(stream_clocks *o, uint32_t index)
{
    const graph *g = &o->m->graph;
    const call *c = &o->m->t->calls.items[index];
    o->now = index;
    while (o->due_signals.count && heap_next(&o->due_signals) <= c->start) {
        vector_clock *signal = &o->signals.items[heap_pop(&o->due_signals).index];
        tell_host(o, signal);
        free(signal->items);
        *signal = (vector_clock){0};
    }
    if (hold_of(o->m, index) == HOLD_DRAIN)
        *drained_at(o, c->context) = index;
    fence_peers(o, c, index);
    if (!g->work_node[index])
        return;
    vector_clock *clock = &o->streams[c->stream];
    merge_clock(o, clock, &o->streams[0]);
    EACH_EDGE (e, g, entry_node(o->m, index))
        if (e->kind == EDGE_LEGACY)
            merge_call(o, clock, g->nodes.items[e->source].call);
    awaited_thing awaited = order_of_call(c).stream_awaits;
    if (awaited == AWAITS_EVENT)
        await_event(o, clock, c->event);
    else if (awaited == AWAITS_VALUE)
        merge_entry(o, clock, 0, index);
    else if (c->kind == CALL_GRAPH_LAUNCH)
        await_for_nodes(o, clock);
}

static void list_event(graph_effects *nodes, index_list *list, uint32_t event)
{
    uint64_t key = (uint64_t)event << 1 | (list == &nodes->awaited_events);
    if (!map_get(&nodes->listed, key))
        PUSH(*list, event);
    map_put(&nodes->listed, key, 1);
}

static void note_node(graph_effects *nodes, const trace *t, const call *c)
{
    node_order order = order_of_node(t, c);
    if (order.records_event)
        list_event(nodes, &nodes->recorded_events, c->event);
    if (order.awaits_event)
        list_event(nodes, &nodes->awaited_events, c->event);
    nodes->await_outside |= order.awaits_outside;
    nodes->signal_host |= order.signals_host;
}

/* Keeps the event's earlier record too. */
static void add_record(stream_clocks *o, uint32_t event)
{
    o->recorded[event] = true;
    merge_call(o, &o->events[event], o->now);
}

static void record_event(stream_clocks *o, uint32_t event)
{
    o->events[event].count = 0;
    add_record(o, event);
}

static void learn_from_event(stream_clocks *o, const call *c, uint32_t event)
{
    if (o->recorded[event])
        tell_host(o, &o->events[event]);
    else if (kind_has(c->kind, KIND_SYNCS) && !clocks_event_is_unrecorded(o, event))
        o->host[0] = o->now;
}

/* From the earliest time at which the host can have noticed. */
static void signal_host(stream_clocks *o, const call *c)
{
    PUSH(o->signals, (vector_clock){0});
    merge_call(o, &LAST(o->signals), o->now);
    nanos due = c->op_count ? o->m->t->ops.items[c->first_op].start
                            : o->busy_until[c->stream] - CLOCK_TOLERANCE;
    heap_push(&o->due_signals, (timed){due, (uint32_t)o->signals.count - 1, 0});
}

static void signal_others(stream_clocks *o, const call *c, call_order order)
{
    bool is_graph = c->kind == CALL_GRAPH_LAUNCH && took_effect(c);
    if (order.signals == SIGNALS_EVENT)
        record_event(o, c->event);
    if (order.signals == SIGNALS_EVENT && second_event(c))
        record_event(o, second_event(c));
    if (is_graph)
        EACH (event, o->nodes.recorded_events)
            add_record(o, *event);
    if (signals_host(o->m->t, c) || (is_graph && o->nodes.signal_host))
        signal_host(o, c);
}

void clocks_leave(stream_clocks *o)
{
    const trace *t = o->m->t;
    const call *c = &t->calls.items[o->now];
    hold_kind hold = hold_of(o->m, o->now);
    call_order order = order_of_call(c);
    note_node(&o->nodes, t, c);
    fence_peers(o, c, o->now + 1);
    o->hidden_records |= order.records_unseen;
    signal_others(o, c, order);
    EACH_OP (op, c)
        o->busy_until[c->stream] = MAX(o->busy_until[c->stream], t->ops.items[op].end);

    if (order.host_awaits == AWAITS_EVENT) {
        learn_from_event(o, c, c->event);
        if (second_event(c))
            learn_from_event(o, c, second_event(c));
    } else if (order.host_awaits == AWAITS_CONTEXT && c->returned) {
        *drained_at(o, c->context) = o->now;
        tell_host(o, &o->streams[0]);
        tell_host(o, &o->awaited_by_nodes);
    } else if (c->stream && (waits_for_own_work(hold) || order.host_awaits == AWAITS_STREAM)) {
        tell_host(o, &o->streams[c->stream]);
        o->host[c->stream] = o->now - (hold == HOLD_OWN_START);
    }
}
