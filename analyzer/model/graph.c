/* Builds the graph by applying CUDA's ordering rules to the calls, one by one. An edited program
 * goes through the same rules, so an edit cannot leave a stale edge behind. */
#include "model/builder.h"

#include "common/map.h"

enum { MOST_QUEUES = 32 };

/* A gate orders a set of streams against a barrier: the barrier follows what they hold, and what
 * they get later follows the barrier. It lists only the streams with new work, to stay linear. */
typedef enum { GATE_LEGACY, GATE_LOAD, GATE_DEVICE, GATE_LAP, GATE_LANES, GATE_KINDS } gate_kind;

typedef struct {
    uint32_t barrier;
    index_list active;
} gate;

typedef struct {
    stream_kind kind;
    uint32_t context, last;
    uint32_t owner;       /* of a lane: the stream that was split */
    uint32_t first_lane;  /* of a split stream */
    uint32_t latest_lane; /* of a split stream, if its latest work was a copy */
    uint32_t after;       /* a join that its next work follows */
    uint32_t queue_rank;
    uint32_t passed[GATE_KINDS];
    bool listed[GATE_KINDS];
    gate lanes;
} stream_state;

typedef struct {
    gate gates[GATE_LANES];
    uint32_t spare_stream;
    bool lap_ended;
} context_state;

typedef struct {
    graph *g;
    const model *m;
    const trace *t;
    const edit_set *plan;
    VECTOR(stream_state) streams;
    context_state *contexts;
    uint32_t *event_node;
    uint32_t *carried_event; /* by thread: what its next work waits for in place of the host */
    uint32_t *latest_stream; /* by thread */
    map queue_tails;
    uint64_t latest_queue; /* its tail is kept here and not in the map */
    uint32_t latest_tail;
    map value_writes; /* address and value, to the node that wrote it last */
    uint32_t queue_ranks;
    size_t next_conflict;
    launch_scratch scratch;
} builder;

static edit_set edits_of(const builder *b, uint32_t index)
{
    return b->plan ? b->plan[index] : 0;
}

static uint32_t add_stream(builder *b, uint32_t context, uint32_t owner)
{
    PUSH(b->streams,
         (stream_state){.kind = STREAM_NON_BLOCKING, .context = context, .owner = owner});
    return (uint32_t)b->streams.count - 1;
}

static void enlist(builder *b, gate *at, gate_kind kind, uint32_t index)
{
    if (!b->streams.items[index].listed[kind])
        PUSH(at->active, index);
    b->streams.items[index].listed[kind] = true;
}

static void follow_barrier(builder *b, const gate *at, gate_kind kind, uint32_t index, edge_kind as)
{
    uint32_t *passed = &b->streams.items[index].passed[kind];
    if (*passed != at->barrier)
        add_edge(b->g, at->barrier, as);
    *passed = at->barrier;
}

static void follow_active(builder *b, const gate *at, edge_kind as)
{
    EACH (index, at->active)
        add_edge(b->g, b->streams.items[*index].last, as);
}

static void reset_gate(builder *b, gate *at, gate_kind kind, uint32_t barrier)
{
    EACH (index, at->active)
        b->streams.items[*index].listed[kind] = false;
    at->active.count = 0;
    at->barrier = barrier;
}

static uint32_t close_gate(builder *b, uint32_t index, gate_kind kind, edge_kind as)
{
    gate *at = &b->contexts[b->t->calls.items[index].context].gates[kind];
    add_edge(b->g, at->barrier, as);
    follow_active(b, at, as);
    reset_gate(b, at, kind, add_node(b->g, index, 0, 0));
    return at->barrier;
}

static bool obeys_legacy(stream_kind kind)
{
    return kind == STREAM_BLOCKING || kind == STREAM_PER_THREAD;
}

static uint32_t stream_for(builder *b, uint32_t index)
{
    const call *c = &b->t->calls.items[index];
    edit_set edits = edits_of(b, index);
    if (edits & EDIT_MOVED) {
        uint32_t home = issues_work(c) ? b->m->home[index] : b->latest_stream[c->thread];
        context_state *context = &b->contexts[c->context];
        if (home)
            return home;
        if (b->m->working_streams > 1) {
            if (!context->spare_stream)
                context->spare_stream = add_stream(b, c->context, 0);
            return context->spare_stream;
        }
    }
    return c->stream;
}

static uint32_t lane_for(builder *b, uint32_t index, uint32_t owner)
{
    const call *c = &b->t->calls.items[index];
    if (!(edits_of(b, index) & EDIT_SPLIT) || !b->m->lane[index])
        return owner;
    if (!b->streams.items[owner].first_lane) {
        b->streams.items[owner].first_lane = (uint32_t)b->streams.count;
        for (int lane = 0; lane < LANE_COUNT; lane++)
            add_stream(b, c->context, owner);
    }
    return b->streams.items[owner].first_lane + b->m->lane[index] - 1;
}

/* A hardware queue is served in order, whichever streams its work came from. */
static void follow_queue(builder *b, uint32_t index, uint32_t op, uint32_t stream_index)
{
    const operation *o = &b->t->ops.items[op];
    stream_state *s = &b->streams.items[stream_index];
    if (o->channel < 0 || stream_index != o->stream)
        return;
    s->queue_rank = s->queue_rank ? s->queue_rank : ++b->queue_ranks;
    uint64_t queue = (uint32_t)o->channel;
    if (edits_of(b, index) & EDIT_MORE_QUEUES && o->kind == OP_KERNEL)
        queue = (uint64_t)1 << 31 | s->queue_rank % MOST_QUEUES;
    uint64_t key = (uint64_t)s->context << 32 | queue;
    if (key != b->latest_queue) {
        map_put(&b->queue_tails, b->latest_queue, b->latest_tail);
        b->latest_queue = key;
        b->latest_tail = (uint32_t)map_get(&b->queue_tails, key);
    }
    uint32_t ahead = b->latest_tail;
    b->latest_tail = op;
    const operation *other = &b->t->ops.items[ahead];
    if (ahead && other->stream != o->stream && other->start <= o->start)
        add_edge(b->g, b->g->node_of_op[ahead], EDGE_QUEUE);
}

static void follow_conflicts(builder *b, uint32_t index)
{
    const model *m = b->m;
    for (; b->next_conflict < m->conflicts.count; b->next_conflict++) {
        const conflict *pair = &m->conflicts.items[b->next_conflict];
        if (pair->later > index)
            break;
        bool overlaps_by_design = b->t->calls.items[index].flags & CALL_PROGRAMMATIC &&
                                  !(edits_of(b, index) & EDIT_SPLIT);
        if (pair->later == index && !overlaps_by_design)
            add_edge(b->g, b->g->work_node[pair->earlier], EDGE_BUFFER);
    }
}

static void follow_stream(builder *b, uint32_t index, uint32_t stream_index)
{
    const call *c = &b->t->calls.items[index];
    stream_state *s = &b->streams.items[stream_index];
    gate *gates = b->contexts[s->context].gates;
    const node *last = &b->g->nodes.items[s->last];
    bool early = c->flags & CALL_PROGRAMMATIC && c->op_count && last->op &&
                 b->t->ops.items[last->op].end > b->t->ops.items[c->first_op].start;
    add_edge(b->g, s->last, early ? EDGE_EARLY : EDGE_STREAM);
    add_edge(b->g, s->after, EDGE_JOIN);
    add_edge(b->g, b->carried_event[c->thread], EDGE_EVENT);
    s->after = b->carried_event[c->thread] = 0;
    if (s->kind == STREAM_LEGACY)
        follow_active(b, &gates[GATE_LEGACY], EDGE_LEGACY);
    else if (obeys_legacy(s->kind))
        follow_barrier(b, &gates[GATE_LEGACY], GATE_LEGACY, stream_index, EDGE_LEGACY);
    if (s->owner)
        follow_barrier(b, &b->streams.items[s->owner].lanes, GATE_LANES, stream_index, EDGE_STREAM);
    follow_active(b, &s->lanes, EDGE_STREAM);
    follow_barrier(b, &gates[GATE_LOAD], GATE_LOAD, stream_index, EDGE_LOAD);
    if (b->plan)
        follow_conflicts(b, index);
}

static void append_to_stream(builder *b, uint32_t stream_index, uint32_t added)
{
    stream_state *s = &b->streams.items[stream_index];
    context_state *context = &b->contexts[s->context];
    s->last = added;
    reset_gate(b, &s->lanes, GATE_LANES, added);
    if (s->kind == STREAM_LEGACY)
        reset_gate(b, &context->gates[GATE_LEGACY], GATE_LEGACY, added);
    else if (obeys_legacy(s->kind))
        enlist(b, &context->gates[GATE_LEGACY], GATE_LEGACY, stream_index);
    if (s->owner)
        enlist(b, &b->streams.items[s->owner].lanes, GATE_LANES, stream_index);
    if (context->lap_ended)
        reset_gate(b, &context->gates[GATE_LAP], GATE_LAP, 0);
    context->lap_ended = false;
    for (gate_kind kind = GATE_LOAD; kind <= GATE_LAP; kind++)
        enlist(b, &context->gates[kind], kind, stream_index);
}

/* A wait is tied to the earlier write of the very value that it asks for. */
static uint64_t value_key(const trace *t, const call *c)
{
    return hash_mix(t->accesses.items[t->access_sets.items[c->access_set].first].address, c->value);
}

static void add_stream_call(builder *b, uint32_t index)
{
    graph *g = b->g;
    const call *c = &b->t->calls.items[index];
    uint32_t owner = stream_for(b, index);
    uint32_t stream_index = lane_for(b, index, owner);
    follow_stream(b, index, stream_index);
    if (c->kind == CALL_STREAM_WAIT_EVENT)
        add_edge(g, b->event_node[c->event], EDGE_EVENT);
    if (c->kind == CALL_STREAM_WAIT_VALUE)
        add_edge(g, (uint32_t)map_get(&b->value_writes, value_key(b->t, c)), EDGE_VALUE);

    uint32_t op = c->op_count == 1 ? c->first_op : 0;
    if (op)
        follow_queue(b, index, op, stream_index);
    else if (c->op_count)
        add_launched_operations(g, b->t, &b->scratch, index, add_node(g, index, 0, stream_index));
    if (edits_of(b, index) & EDIT_OFF_STREAM && op) {
        /* The stream only hands the job over; a sync of the device still waits for it. */
        uint32_t handed_over = add_node(g, index, 0, stream_index);
        append_to_stream(b, stream_index, handed_over);
        add_edge(g, handed_over, EDGE_STREAM);
        g->work_node[index] = add_node(g, index, op, 0);
        gate *whole = &b->contexts[c->context].gates[GATE_DEVICE];
        add_edge(g, whole->barrier, EDGE_JOIN);
        add_edge(g, g->work_node[index], EDGE_JOIN);
        whole->barrier = add_node(g, index, 0, 0);
        return;
    }
    g->work_node[index] = add_node(g, index, op, stream_index);
    append_to_stream(b, stream_index, g->work_node[index]);

    if (c->kind == CALL_EVENT_RECORD && c->event)
        b->event_node[c->event] = g->work_node[index];
    if (c->kind == CALL_STREAM_WRITE_VALUE && c->access_set)
        map_put(&b->value_writes, value_key(b->t, c), g->work_node[index]);
    if (issues_work(c)) {
        /* Not waiting for a scalar is host-wait's fix, and no merit of more streams. */
        bool lone_copy = stream_index != owner && is_copy(work_of_call(b->t, c)) &&
                         bytes_of_call(b->t, c) > SCALAR_BYTES;
        b->streams.items[owner].latest_lane = lone_copy ? stream_index : 0;
        if (b->streams.items[owner].kind != STREAM_LEGACY)
            b->latest_stream[c->thread] = owner;
    }
}

static uint32_t stream_wait_target(builder *b, uint32_t index)
{
    const stream_state *s = &b->streams.items[b->t->calls.items[index].stream];
    const gate *legacy = &b->contexts[s->context].gates[GATE_LEGACY];
    bool covers_others = s->kind == STREAM_LEGACY && legacy->active.count;
    /* A wait straight after a copy is there for that copy, so it goes with it into its chain. */
    if (s->latest_lane)
        return b->streams.items[s->latest_lane].last;
    if (!covers_others && !s->lanes.active.count)
        return s->last;
    add_edge(b->g, s->last, EDGE_STREAM);
    follow_active(b, &s->lanes, EDGE_STREAM);
    if (covers_others)
        follow_active(b, legacy, EDGE_LEGACY);
    return add_node(b->g, index, 0, 0);
}

/* The host no longer waits. An event's order passes to the thread's next work, and streams that
 * were brought together still start their next lap together. */
static void replace_wait(builder *b, uint32_t index, uint32_t target)
{
    const call *c = &b->t->calls.items[index];
    context_state *context = &b->contexts[c->context];
    bool on_event = c->kind == CALL_EVENT_SYNC || c->kind == CALL_EVENT_QUERY;
    if (!on_event && !(b->m->calls[index].facts & FACT_JOINS)) {
        context->lap_ended = true;
        return;
    }
    uint32_t *so_far = on_event ? &b->carried_event[c->thread] : &context->gates[GATE_LAP].barrier;
    add_edge(b->g, *so_far, EDGE_JOIN);
    add_edge(b->g, target, EDGE_JOIN);
    *so_far = add_node(b->g, index, 0, 0);
    if (on_event)
        return;
    EACH (stream_index, context->gates[GATE_LAP].active)
        b->streams.items[*stream_index].after = *so_far;
    context->lap_ended = true;
}

static void add_wait(builder *b, uint32_t index)
{
    const call *c = &b->t->calls.items[index];
    uint32_t target = 0;
    if (c->kind == CALL_DEVICE_SYNC)
        target = close_gate(b, index, GATE_DEVICE, EDGE_JOIN);
    else if (c->kind == CALL_EVENT_SYNC || c->kind == CALL_EVENT_QUERY)
        target = b->event_node[c->event];
    else
        target = stream_wait_target(b, index);
    if (edits_of(b, index) & EDIT_NO_WAIT)
        replace_wait(b, index, target);
    else
        b->g->wait_node[index] = target;
}

static bool enters_stream(const call *c)
{
    switch (c->kind) {
    case CALL_PREFETCH:
    case CALL_STREAM_WAIT_EVENT:
    case CALL_STREAM_WAIT_VALUE:
    case CALL_STREAM_WRITE_VALUE:
    case CALL_EVENT_RECORD:
    case CALL_ALLOC_ASYNC:
    case CALL_FREE_ASYNC:
        return took_effect(c);
    default:
        return issues_work(c);
    }
}

static void add_call(builder *b, uint32_t index)
{
    const call *c = &b->t->calls.items[index];
    const call_model *facts = &b->m->calls[index];
    edit_set edits = edits_of(b, index);
    uint32_t *wait = &b->g->wait_node[index];
    bool preloaded = edits & (EDIT_PRELOADED | EDIT_REMOVED);

    if (facts->hold == HOLD_DRAIN && !(edits & EDIT_REMOVED) &&
        !(preloaded && facts->facts & FACT_LOAD_DRAINED))
        *wait = close_gate(b, index, GATE_DEVICE, EDGE_JOIN);
    if (facts->hold == HOLD_QUEUE)
        *wait = b->g->node_of_op[link_source(
            b->m, index, edits & EDIT_DEEP_QUEUE ? LINK_DEEP_QUEUE : LINK_QUEUE)];
    if (facts->facts & FACT_LOAD_FENCE && !preloaded)
        close_gate(b, index, GATE_LOAD, EDGE_LOAD);

    if (enters_stream(c) || c->op_count)
        add_stream_call(b, index);
    else if (is_explicit_wait(c) && took_effect(c))
        add_wait(b, index);
    if ((facts->hold == HOLD_OWN_END || facts->hold == HOLD_OWN_START) && !(edits & EDIT_ASYNC))
        *wait = facts->hold == HOLD_OWN_START && c->op_count
                    ? b->g->node_of_op[c->first_op + c->op_count - 1]
                    : b->g->work_node[index];
}

void graph_build(graph *g, const model *m, const edit_set *plan)
{
    const trace *t = m->t;
    *g = (graph){.node_of_op = NEW_LARGE_ARRAY(uint32_t, t->ops.count),
                 .work_node = NEW_LARGE_ARRAY(uint32_t, t->calls.count),
                 .wait_node = NEW_LARGE_ARRAY(uint32_t, t->calls.count)};
    RESERVE(g->nodes, t->calls.count + t->ops.count);
    RESERVE(g->edges, t->calls.count + t->ops.count);
    PUSH(g->nodes, (node){0});
    PUSH(g->nodes, (node){0});
    builder b = {.g = g,
                 .m = m,
                 .t = t,
                 .plan = plan,
                 .contexts = NEW_ARRAY(context_state, t->contexts.count),
                 .event_node = NEW_ARRAY(uint32_t, t->events.count),
                 .carried_event = NEW_ARRAY(uint32_t, t->threads.count),
                 .latest_stream = NEW_ARRAY(uint32_t, t->threads.count),
                 .scratch = {.ran_as = NEW_ARRAY(uint32_t, t->graph_nodes.count),
                             .visited = NEW_ARRAY(uint32_t, t->graph_nodes.count)}};
    b.streams.items = NEW_ARRAY(stream_state, t->streams.count);
    b.streams.count = b.streams.capacity = t->streams.count;
    EACH_ROW (index, t->streams)
        b.streams.items[index] = (stream_state){.kind = t->streams.items[index].kind,
                                                .context = t->streams.items[index].context};
    EACH_ROW (index, t->calls)
        add_call(&b, index);

    EACH (s, b.streams)
        free(s->lanes.active.items);
    for (size_t context = 0; context < t->contexts.count; context++)
        for (gate_kind kind = 0; kind < GATE_LANES; kind++)
            free(b.contexts[context].gates[kind].active.items);
    map_free(&b.queue_tails);
    map_free(&b.value_writes);
    void *arrays[] = {
        b.streams.items, b.contexts,       b.event_node,      b.carried_event,
        b.latest_stream, b.scratch.ran_as, b.scratch.visited, b.scratch.pending.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}

void graph_free(graph *g)
{
    free(g->nodes.items);
    free(g->edges.items);
    free(g->node_of_op);
    free(g->work_node);
    free(g->wait_node);
    *g = (graph){0};
}
