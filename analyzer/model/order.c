#include "model/order.h"

#include "common/search.h"

enum { EVENT_INTERPROCESS = 4 };

void order_begin(order *o, const model *m)
{
    const trace *t = m->t;
    *o = (order){.m = m,
                 .streams = NEW_ARRAY(vector_clock, t->streams.count),
                 .events = NEW_ARRAY(vector_clock, t->events.count),
                 .recorded = NEW_ARRAY(bool, t->events.count),
                 .recorded_unseen = NEW_ARRAY(bool, t->events.count),
                 .host = NEW_ARRAY(uint32_t, t->streams.count),
                 .drained = NEW_ARRAY(uint32_t, t->contexts.count)};
    o->recorded_unseen[0] = true;
    EACH_ROW (event, t->events)
        o->recorded_unseen[event] = t->events.items[event] & EVENT_INTERPROCESS;
}

void order_end(order *o)
{
    for (size_t i = 0; i < o->m->t->streams.count; i++)
        free(o->streams[i].items);
    for (size_t i = 0; i < o->m->t->events.count; i++)
        free(o->events[i].items);
    EACH (signal, o->signals)
        free(signal->items);
    void *arrays[] = {o->streams,     o->events,  o->recorded,      o->recorded_unseen,
                      o->host,        o->drained, o->signals.items, o->due_signals.items,
                      o->merged.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}

bool host_knows_done(const order *o, uint32_t earlier)
{
    const call *c = &o->m->t->calls.items[earlier];
    uint32_t settled = o->m->calls[earlier].settled_by;
    return (settled && settled < o->now) || MAX(o->host[c->stream], o->host[0]) >= earlier ||
           o->drained[c->context] > earlier;
}

static uint32_t reached(const vector_clock *clock, uint32_t stream_index)
{
    size_t low = FIRST_NOT(at, 0, clock->count, clock->items[at].stream < stream_index);
    return low < clock->count && clock->items[low].stream == stream_index ? clock->items[low].call
                                                                          : 0;
}

bool precedes_current(const order *o, uint32_t earlier)
{
    const call *calls = o->m->t->calls.items;
    const vector_clock *clock = &o->streams[calls[o->now].stream];
    return calls[earlier].stream == calls[o->now].stream || host_knows_done(o, earlier) ||
           MAX(reached(clock, calls[earlier].stream), reached(clock, 0)) >= earlier;
}

bool is_unrecorded(const order *o, uint32_t event)
{
    return !o->recorded[event] && !o->recorded_unseen[event] && !o->hidden_records &&
           o->m->t->windows.count == 1;
}

static void merge(order *o, vector_clock *into, const clock_entry *from, size_t count)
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
        if (!next.stream || !host_knows_done(o, next.call))
            PUSH(o->merged, next);
    }
    vector_clock spare = *into;
    *into = o->merged;
    o->merged = spare;
}

static void merge_entry(order *o, vector_clock *into, uint32_t stream_index, uint32_t index)
{
    merge(o, into, &(clock_entry){stream_index, index}, 1);
}

/* What is done once the call's own work is. */
static void merge_call(order *o, vector_clock *into, uint32_t index)
{
    uint32_t stream_index = o->m->t->calls.items[index].stream;
    merge(o, into, o->streams[stream_index].items, o->streams[stream_index].count);
    merge_entry(o, into, stream_index, index);
}

static void tell_host(order *o, const vector_clock *clock)
{
    EACH (entry, *clock)
        o->host[entry->stream] = MAX(o->host[entry->stream], entry->call);
}

/* A plain copy between devices is serialised with all work on both of them, and on the current one.
 * Marks their calls before `until` as done. */
static void fence_peers(order *o, const call *c, uint32_t until)
{
    const trace *t = o->m->t;
    uint32_t sides[2] = {0};
    if (c->kind != CALL_COPY || !took_effect(c))
        return;
    EACH_ACCESS (access, t, c)
        if (access->memory == MEMORY_DEVICE)
            sides[access->mode == ACCESS_WRITE] =
                t->calls.items[t->allocations.items[access->allocation].created_by].context;
    if (sides[0] && sides[1] && sides[0] != sides[1])
        o->drained[sides[0]] = o->drained[sides[1]] = o->drained[c->context] = until;
}

void order_enter(order *o, uint32_t index)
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
    if (o->m->calls[index].hold == HOLD_DRAIN || (c->kind == CALL_STREAM_WAIT_EVENT && !c->stream))
        o->drained[c->context] = index;
    fence_peers(o, c, index);
    if (!g->work_node[index])
        return;
    vector_clock *clock = &o->streams[c->stream];
    EACH_EDGE (e, g, c->op_count > 1 ? g->node_of_op[c->first_op] - 1 : g->work_node[index])
        if (e->kind == EDGE_LEGACY)
            merge_call(o, clock, g->nodes.items[e->source].call);
    bool waits_for_event = c->kind == CALL_STREAM_WAIT_EVENT;
    if (waits_for_event && o->recorded[c->event] && !o->recorded_unseen[c->event])
        merge(o, clock, o->events[c->event].items, o->events[c->event].count);
    else if (c->kind == CALL_STREAM_WAIT_VALUE || (waits_for_event && !is_unrecorded(o, c->event)))
        merge_entry(o, clock, 0, index);
}

void order_leave(order *o)
{
    const call *c = &o->m->t->calls.items[o->now];
    hold_kind hold = o->m->calls[o->now].hold;
    if (c->kind == CALL_EVENT_RECORD && !c->result && c->flags & CALL_CAPTURED)
        o->recorded_unseen[c->event] = true;
    if (!took_effect(c))
        return;
    fence_peers(o, c, o->now + 1);
    o->hidden_records |= c->kind == CALL_GRAPH_LAUNCH || c->flags & CALL_PROGRAMMATIC;
    if (c->kind == CALL_EVENT_RECORD) {
        o->recorded[c->event] = true;
        o->events[c->event].count = 0;
        merge_call(o, &o->events[c->event], o->now);
    } else if ((c->kind == CALL_EVENT_SYNC || c->kind == CALL_EVENT_QUERY) &&
               o->recorded[c->event]) {
        tell_host(o, &o->events[c->event]);
    } else if (c->kind == CALL_EVENT_SYNC && !is_unrecorded(o, c->event)) {
        o->host[0] = o->now;
    } else if (c->kind == CALL_HOST_FUNCTION) {
        PUSH(o->signals, (vector_clock){0});
        merge_call(o, &LAST(o->signals), o->now);
        nanos ran = c->op_count ? o->m->t->ops.items[c->first_op].start : c->end;
        heap_push(&o->due_signals, (timed){ran, (uint32_t)o->signals.count - 1, 0});
    } else if (c->stream && (hold == HOLD_OWN_END || hold == HOLD_OWN_START ||
                             c->kind == CALL_STREAM_SYNC || c->kind == CALL_STREAM_QUERY)) {
        tell_host(o, &o->streams[c->stream]);
        o->host[c->stream] = o->now - (hold == HOLD_OWN_START);
    }
}
