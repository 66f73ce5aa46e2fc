/* Builds the graph by applying ordering.h's rules to the calls, one by one. An edited program goes
 * through the same rules, so an edit cannot leave a stale edge behind. */
#include "model/builder.h"
#include "model/ordering.h"

#include "common/map.h"

/* A fence orders a set of streams against one node, its barrier. The barrier follows the work that
 * the streams have so far, and their later work follows the barrier. A fence lists only the streams
 * that have had work since its last barrier, which keeps the cost linear. */
typedef enum {
    FENCE_LEGACY,
    FENCE_LOAD,
    FENCE_DEVICE, /* for the host's waits */
    FENCE_WORK,   /* for the GPU's: peer copies, and events of a whole context */
    FENCE_LAP,    /* stands in for a removed wait that brought several streams together */
    FENCE_CHAINS, /* between a split stream and its chains; the others belong to a context */
    FENCE_KINDS
} fence_kind;

typedef struct {
    uint32_t barrier;
    index_list active;
} fence;

typedef struct {
    legacy_role legacy;
    uint32_t context, last;
    uint32_t owner;         /* of a chain: the stream that was split */
    uint32_t first_chain;   /* of a split stream */
    uint32_t copying_chain; /* of a split stream, if its latest work was a copy */
    uint32_t after;         /* a join that its next work follows */
    uint32_t worked_in;     /* the passage of its latest work */
    uint32_t queue_rank;
    uint32_t passed[FENCE_KINDS];
    bool listed[FENCE_KINDS];
    fence chains;
} stream_state;

typedef struct {
    fence fences[FENCE_CHAINS];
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
    bool *graph_records; /* by event: a node of some graph does */
    uint32_t latest_graph_launch;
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
    PUSH(b->streams, (stream_state){.legacy = LEGACY_IGNORES, .context = context, .owner = owner});
    return (uint32_t)b->streams.count - 1;
}

static void enlist(builder *b, fence *at, fence_kind kind, uint32_t index)
{
    if (!b->streams.items[index].listed[kind])
        PUSH(at->active, index);
    b->streams.items[index].listed[kind] = true;
}

static void follow_barrier(builder *b, const fence *at, fence_kind kind, uint32_t index,
                           edge_kind as)
{
    uint32_t *passed = &b->streams.items[index].passed[kind];
    if (*passed != at->barrier)
        add_edge(b->g, at->barrier, as);
    *passed = at->barrier;
}

static void follow_active(builder *b, const fence *at, edge_kind as)
{
    EACH (index, at->active)
        add_edge(b->g, b->streams.items[*index].last, as);
}

static void reset_fence(builder *b, fence *at, fence_kind kind, uint32_t barrier)
{
    EACH (index, at->active)
        b->streams.items[*index].listed[kind] = false;
    at->active.count = 0;
    at->barrier = barrier;
}

static uint32_t close_fence(builder *b, uint32_t index, fence_kind kind, edge_kind as)
{
    fence *at = &b->contexts[b->t->calls.items[index].context].fences[kind];
    add_edge(b->g, at->barrier, as);
    follow_active(b, at, as);
    reset_fence(b, at, kind, add_node(b->g, index, 0, 0));
    return at->barrier;
}

static uint32_t stream_for(builder *b, uint32_t index)
{
    const call *c = &b->t->calls.items[index];
    edit_set edits = edits_of(b, index);
    if (edits & EDIT_MOVED) {
        uint32_t used_in =
            issues_work(c) ? b->m->buffers.stream[index] : b->latest_stream[c->thread];
        context_state *context = &b->contexts[c->context];
        if (used_in)
            return used_in;
        if (b->m->host.working_streams > 1) {
            if (!context->spare_stream)
                context->spare_stream = add_stream(b, c->context, 0);
            return context->spare_stream;
        }
    }
    return c->stream;
}

static uint32_t chain_for(builder *b, uint32_t index, uint32_t owner)
{
    const call *c = &b->t->calls.items[index];
    if (!(edits_of(b, index) & EDIT_SPLIT) || !b->m->buffers.chain[index])
        return owner;
    if (!b->streams.items[owner].first_chain) {
        b->streams.items[owner].first_chain = (uint32_t)b->streams.count;
        for (int chain = 0; chain < MOST_CHAINS; chain++)
            add_stream(b, c->context, owner);
    }
    return b->streams.items[owner].first_chain + b->m->buffers.chain[index] - 1;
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
        queue = (uint64_t)1 << 31 | s->queue_rank % MOST_HARDWARE_QUEUES;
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
    for (; b->next_conflict < m->buffers.conflicts.count; b->next_conflict++) {
        const conflict *pair = &m->buffers.conflicts.items[b->next_conflict];
        if (pair->later > index)
            break;
        bool overlaps_by_design = may_overlap_predecessor(&b->t->calls.items[index]) &&
                                  !(edits_of(b, index) & EDIT_SPLIT);
        if (pair->later == index && !overlaps_by_design && !(edits_of(b, index) & EDIT_OWN_BUFFER))
            add_edge(b->g, b->g->work_node[pair->earlier], EDGE_BUFFER);
    }
}

static void follow_stream(builder *b, uint32_t index, uint32_t stream_index)
{
    const call *c = &b->t->calls.items[index];
    stream_state *s = &b->streams.items[stream_index];
    fence *fences = b->contexts[s->context].fences;
    const node *last = &b->g->nodes.items[s->last];
    bool early = may_overlap_predecessor(c) && c->op_count && last->op &&
                 b->t->ops.items[last->op].end > b->t->ops.items[c->first_op].start;
    add_edge(b->g, s->last, early ? EDGE_EARLY : EDGE_STREAM);
    add_edge(b->g, s->after, EDGE_JOIN);
    add_edge(b->g, b->carried_event[c->thread], EDGE_EVENT);
    s->after = b->carried_event[c->thread] = 0;
    if (s->legacy == LEGACY_FENCES)
        follow_active(b, &fences[FENCE_LEGACY], EDGE_LEGACY);
    else if (s->legacy == LEGACY_OBEYS)
        follow_barrier(b, &fences[FENCE_LEGACY], FENCE_LEGACY, stream_index, EDGE_LEGACY);
    if (s->owner)
        follow_barrier(b, &b->streams.items[s->owner].chains, FENCE_CHAINS, stream_index,
                       EDGE_STREAM);
    follow_active(b, &s->chains, EDGE_STREAM);
    follow_barrier(b, &fences[FENCE_LOAD], FENCE_LOAD, stream_index, EDGE_LOAD);
    follow_barrier(b, &fences[FENCE_WORK], FENCE_WORK, stream_index, EDGE_DEVICE);
    if (b->plan)
        follow_conflicts(b, index);
}

static void append_to_stream(builder *b, uint32_t stream_index, uint32_t added)
{
    stream_state *s = &b->streams.items[stream_index];
    context_state *context = &b->contexts[s->context];
    s->last = added;
    reset_fence(b, &s->chains, FENCE_CHAINS, added);
    if (s->legacy == LEGACY_FENCES)
        reset_fence(b, &context->fences[FENCE_LEGACY], FENCE_LEGACY, added);
    else if (s->legacy == LEGACY_OBEYS)
        enlist(b, &context->fences[FENCE_LEGACY], FENCE_LEGACY, stream_index);
    if (s->owner)
        enlist(b, &b->streams.items[s->owner].chains, FENCE_CHAINS, stream_index);
    if (context->lap_ended)
        reset_fence(b, &context->fences[FENCE_LAP], FENCE_LAP, 0);
    context->lap_ended = false;
    for (fence_kind kind = FENCE_LOAD; kind <= FENCE_LAP; kind++)
        enlist(b, &context->fences[kind], kind, stream_index);
}

/* A wait is tied to the earlier write of the very value that it asks for. */
static uint64_t value_key(const trace *t, const call *c)
{
    return hash_mix(t->accesses.items[t->access_sets.items[c->access_set].first].address, c->value);
}

/* An event that a launch records can fire as soon as its kernel has started. */
static void follow_event(builder *b, uint32_t event)
{
    uint32_t source = b->event_node[event];
    add_edge(b->g, source, b->g->nodes.items[source].op ? EDGE_EARLY : EDGE_EVENT);
}

static void follow_context(builder *b, uint32_t context)
{
    const fence *all = &b->contexts[context].fences[FENCE_WORK];
    add_edge(b->g, all->barrier, EDGE_DEVICE);
    follow_active(b, all, EDGE_DEVICE);
}

/* Adds a call's work to what a wait for the whole device covers. */
static void join_device(builder *b, uint32_t context, uint32_t index)
{
    fence *whole = &b->contexts[context].fences[FENCE_DEVICE];
    add_edge(b->g, whole->barrier, EDGE_JOIN);
    add_edge(b->g, b->g->work_node[index], EDGE_JOIN);
    whole->barrier = add_node(b->g, index, 0, 0);
}

static void add_context_event(builder *b, uint32_t index, call_order order)
{
    const call *c = &b->t->calls.items[index];
    fence *all = &b->contexts[c->context].fences[FENCE_WORK];
    if (order.stream_awaits) {
        add_edge(b->g, all->barrier, EDGE_DEVICE);
        follow_event(b, c->event);
        all->barrier = b->g->work_node[index] = add_node(b->g, index, 0, 0);
        join_device(b, c->context, index);
    } else {
        follow_context(b, c->context);
        b->event_node[c->event] = b->g->work_node[index] = add_node(b->g, index, 0, 0);
    }
}

static void add_stream_call(builder *b, uint32_t index, call_order order)
{
    graph *g = b->g;
    const call *c = &b->t->calls.items[index];
    uint32_t owner = stream_for(b, index);
    uint32_t stream_index = chain_for(b, index, owner);
    uint32_t peers[PEER_CONTEXTS];
    size_t peer_count = serialises_peers(b->t, c, peers) ? PEER_CONTEXTS : 0;
    follow_stream(b, index, stream_index);
    for (size_t i = 0; i < peer_count; i++)
        follow_context(b, peers[i]);
    if (order.stream_awaits == AWAITS_EVENT)
        follow_event(b, c->event);
    if (order.stream_awaits == AWAITS_VALUE)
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
        join_device(b, c->context, index);
        return;
    }
    g->work_node[index] = add_node(g, index, op, stream_index);
    append_to_stream(b, stream_index, g->work_node[index]);
    for (size_t i = 0; i < peer_count; i++) {
        reset_fence(b, &b->contexts[peers[i]].fences[FENCE_WORK], FENCE_WORK, g->work_node[index]);
        if (peers[i] != c->context)
            join_device(b, peers[i], index);
    }

    if (order.signals == SIGNALS_EVENT && c->event)
        b->event_node[c->event] = g->work_node[index];
    if (order.signals == SIGNALS_EVENT && second_event(c))
        b->event_node[second_event(c)] = g->work_node[index];
    if (c->kind == CALL_GRAPH_LAUNCH)
        b->latest_graph_launch = index;
    if (order.signals == SIGNALS_VALUE && c->access_set)
        map_put(&b->value_writes, value_key(b->t, c), g->work_node[index]);
    if (issues_work(c)) {
        /* Not waiting for a scalar is host-wait's fix, and no merit of more streams. */
        bool lone_copy = stream_index != owner && is_copy(work_of_call(b->t, c)) &&
                         bytes_of_call(b->t, c) > SCALAR_BYTES;
        b->streams.items[owner].copying_chain = lone_copy ? stream_index : 0;
        if (b->streams.items[owner].legacy != LEGACY_FENCES)
            b->latest_stream[c->thread] = owner;
    }
}

static uint32_t stream_wait_target(builder *b, uint32_t index)
{
    const stream_state *s = &b->streams.items[b->t->calls.items[index].stream];
    const fence *legacy = &b->contexts[s->context].fences[FENCE_LEGACY];
    bool covers_others = s->legacy == LEGACY_FENCES && legacy->active.count;
    /* A wait straight after a copy is there for that copy, so it goes with it into its chain. */
    if (s->copying_chain)
        return b->streams.items[s->copying_chain].last;
    if (!covers_others && !s->chains.active.count)
        return s->last;
    add_edge(b->g, s->last, EDGE_STREAM);
    follow_active(b, &s->chains, EDGE_STREAM);
    if (covers_others)
        follow_active(b, legacy, EDGE_LEGACY);
    return add_node(b->g, index, 0, 0);
}

static bool ended_within(const trace *t, uint32_t earlier, const call *wait)
{
    const call *c = &t->calls.items[earlier];
    EACH_OP (op, c)
        if (t->ops.items[op].end > wait->end + CLOCK_TOLERANCE)
            return false;
    return true;
}

/* A launch or a graph may fire its event before it ends. Which graph records an event is not known
 * either, so such a record counts only where the times bear it out. */
static uint32_t awaited_record(const builder *b, const call *wait, uint32_t event)
{
    uint32_t record = b->event_node[event];
    uint32_t launch = b->latest_graph_launch;
    if (b->graph_records[event] && b->g->work_node[launch] > record &&
        ended_within(b->t, launch, wait))
        return b->g->work_node[launch];
    return !record || !wait->returned || ended_within(b->t, b->g->nodes.items[record].call, wait)
               ? record
               : 0;
}

static uint32_t event_wait_target(builder *b, uint32_t index)
{
    const call *c = &b->t->calls.items[index];
    uint32_t one = awaited_record(b, c, c->event), other = awaited_record(b, c, second_event(c));
    if (!one || !other || b->g->nodes.items[one].stream == b->g->nodes.items[other].stream)
        return MAX(one, other);
    add_edge(b->g, one, EDGE_JOIN);
    add_edge(b->g, other, EDGE_JOIN);
    return add_node(b->g, index, 0, 0);
}

/* The host no longer waits. An event's order passes to the thread's next work, and streams that
 * were brought together still start their next lap together. */
static void replace_wait(builder *b, uint32_t index, uint32_t target, bool on_event)
{
    const call *c = &b->t->calls.items[index];
    context_state *context = &b->contexts[c->context];

    if (!on_event && !b->m->completions.joins_streams[index]) {
        context->lap_ended = true;
        return;
    }
    uint32_t *so_far =
        on_event ? &b->carried_event[c->thread] : &context->fences[FENCE_LAP].barrier;
    add_edge(b->g, *so_far, EDGE_JOIN);
    add_edge(b->g, target, EDGE_JOIN);
    *so_far = add_node(b->g, index, 0, 0);
    if (on_event)
        return;
    EACH (stream_index, context->fences[FENCE_LAP].active)
        b->streams.items[*stream_index].after = *so_far;
    context->lap_ended = true;
}

static void add_wait(builder *b, uint32_t index, awaited_thing awaited)
{
    uint32_t target = 0;
    if (awaited == AWAITS_CONTEXT)
        target = close_fence(b, index, FENCE_DEVICE, EDGE_JOIN);
    else if (awaited == AWAITS_EVENT)
        target = event_wait_target(b, index);
    else
        target = stream_wait_target(b, index);
    if (edits_of(b, index) & EDIT_OWN_BUFFER)
        return;
    if (edits_of(b, index) & EDIT_NO_WAIT)
        replace_wait(b, index, target, awaited == AWAITS_EVENT);
    else
        b->g->wait_node[index] = target;
}

/* Returns whether this is its stream's first work after a gap of an abridged trace. Its delay is
 * then all that keeps later work behind the work that is left out. */
static bool note_work(builder *b, uint32_t index)
{
    const call *c = &b->t->calls.items[index];
    if (!is_abridged(b->t) || !c->op_count)
        return false;
    stream_state *own = &b->streams.items[c->stream];
    uint32_t before = own->worked_in;
    own->worked_in = passage_at(b->t, c->start);
    return own->worked_in != before && !call_weight(b->t, index);
}

static void add_call(builder *b, uint32_t index)
{
    const call *c = &b->t->calls.items[index];
    call_hold hold = b->m->holds.calls[index];
    call_order order = order_of_call(c);
    edit_set edits = edits_of(b, index);
    uint32_t *wait = &b->g->wait_node[index];
    bool preloaded = edits & (EDIT_PRELOADED | EDIT_REMOVED);

    if (c->event && order_of_node(b->t, c).records_event)
        b->graph_records[c->event] = true;
    bool holds_backlog = note_work(b, index);
    /* Its operations keep their place in the stream, but nothing follows them. */
    if (edits & EDIT_SKIPPED && kind_has(c->kind, KIND_COPIES) && !holds_backlog) {
        EACH_OP (op, c) {
            add_edge(b->g, b->streams.items[c->stream].last, EDGE_STREAM);
            add_node(b->g, index, op, c->stream);
        }
        return;
    }
    if (hold.kind == HOLD_DRAIN && !(edits & EDIT_REMOVED) && !(preloaded && hold.load_drains))
        *wait = close_fence(b, index, FENCE_DEVICE, EDGE_JOIN);
    if (hold.kind == HOLD_QUEUE)
        *wait = b->g->node_of_op[link_source(
            edits & EDIT_DEEP_QUEUE ? &b->m->holds.deep_queue : &b->m->holds.queue, index)];
    if (hold.load_fences && !preloaded)
        close_fence(b, index, FENCE_LOAD, EDGE_LOAD);

    if (is_context_event(b->t, c))
        add_context_event(b, index, order);
    else if (order.enters_stream || c->op_count)
        add_stream_call(b, index, order);
    else if (order.host_awaits)
        add_wait(b, index, order.host_awaits);
    if (waits_for_own_work(hold.kind) && !(edits & EDIT_ASYNC))
        *wait = hold.kind == HOLD_OWN_START && c->op_count
                    ? b->g->node_of_op[c->first_op + c->op_count - 1]
                    : b->g->work_node[index];
}

graph graph_build(const model *m, const edit_set *plan)
{
    const trace *t = m->t;
    graph built = {.node_of_op = NEW_LARGE_ARRAY(uint32_t, t->ops.count),
                   .work_node = NEW_LARGE_ARRAY(uint32_t, t->calls.count),
                   .wait_node = NEW_LARGE_ARRAY(uint32_t, t->calls.count)};
    graph *g = &built;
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
                 .graph_records = NEW_ARRAY(bool, t->events.count),
                 .carried_event = NEW_ARRAY(uint32_t, t->threads.count),
                 .latest_stream = NEW_ARRAY(uint32_t, t->threads.count),
                 .scratch = {.ran_as = NEW_ARRAY(uint32_t, t->graph_nodes.count),
                             .visited = NEW_ARRAY(uint32_t, t->graph_nodes.count)}};
    b.streams.items = NEW_ARRAY(stream_state, t->streams.count);
    b.streams.count = b.streams.capacity = t->streams.count;
    EACH_ROW (index, t->streams)
        b.streams.items[index] =
            (stream_state){.legacy = legacy_role_of(t->streams.items[index].kind),
                           .context = t->streams.items[index].context};
    EACH_ROW (index, t->calls)
        add_call(&b, index);

    EACH (s, b.streams)
        free(s->chains.active.items);
    for (size_t context = 0; context < t->contexts.count; context++)
        for (fence_kind kind = 0; kind < FENCE_CHAINS; kind++)
            free(b.contexts[context].fences[kind].active.items);
    map_free(&b.queue_tails);
    map_free(&b.value_writes);
    void *arrays[] = {b.streams.items, b.contexts,       b.event_node,      b.carried_event,
                      b.latest_stream, b.scratch.ran_as, b.scratch.visited, b.scratch.pending.items,
                      b.graph_records};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    return built;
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
