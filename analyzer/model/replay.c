/* An event simulation. Threads run ahead as far as they can, since nothing that happens later can
 * change a call's times; the GPU's side advances in time order, since pools are shared. */
#include "model/replay.h"

#include "common/map.h"
#include "model/costs.h"
#include "model/heap.h"

#include <math.h>
#include <string.h>

enum { EVENT_READY, EVENT_END };
enum { AWAITED = 1, STARTED = 2, ENDED = 4, KEPT = 8 };
typedef enum { KEEP_ALL, KEEP_TIMES, KEEP_GPU_TIMES } result_size;
typedef enum { BEFORE_CALL, BEFORE_SUBMIT, BEFORE_RETURN } thread_phase;

typedef struct {
    uint32_t call;
    thread_phase phase;
    nanos time;
    nanos lap_start; /* of its last call with prefetched host work */
    bool works;
    uint32_t next_waiter; /* for the same thing, from 1 */
} thread_state;

typedef struct {
    replay *r;
    const model *m;
    const graph *g;
    const edit_set *plan;
    uint32_t *first_dependant; /* by node */
    edge *dependants;          /* their source is the dependant */
    uint32_t *first_node;      /* by call */
    uint32_t *unmet;           /* by node: edges, and its submission */
    uint8_t *node_state;       /* until it has STARTED, a node's start is when it is ready so far */
    uint8_t *call_state;       /* a call's end is stored only if it is KEPT */
    const uint8_t *awaited;    /* the state that a thread last stopped for */
    map waiters;               /* by the address of such a state: its first thread, from 1 */
    index_list woken;
    thread_state *threads;
    pool *pools;
    nanos *pool_due;
    index_list finished; /* markers whose dependants have not been told */
    heap events;
    nanos now;
} simulation;

static void meet(simulation *s, uint32_t index, nanos time)
{
    s->r->start[index] = MAX(s->r->start[index], time);
    if (--s->unmet[index])
        return;
    if (s->g->nodes.items[index].op)
        heap_push(&s->events, (timed){s->r->start[index], index, EVENT_READY});
    else
        PUSH(s->finished, index);
}

static void wake_waiters(simulation *s, const uint8_t *state)
{
    if (!(*state & AWAITED))
        return;
    for (uint32_t waiter = (uint32_t)map_get(&s->waiters, (uintptr_t)state); waiter;
         waiter = s->threads[waiter - 1].next_waiter)
        PUSH(s->woken, waiter - 1);
    map_remove(&s->waiters, (uintptr_t)state);
}

static void tell_dependants(simulation *s, uint32_t index, bool of_start)
{
    nanos time = of_start ? s->r->start[index] : s->r->end[index];
    wake_waiters(s, &s->node_state[index]);
    for (uint32_t i = s->first_dependant[index]; i < s->first_dependant[index + 1]; i++) {
        edge to = s->dependants[i];
        if (follows_start(to.kind) != of_start)
            continue;
        uint32_t op = s->g->nodes.items[to.source].op;
        nanos delay = 0;
        if (op) {
            op_cost cost = cost_of_op(s->m, s->plan, op);
            delay = to.kind == s->m->ops[op].direct_edge ? cost.release_delay : cost.edge_delay;
        }
        meet(s, to.source, time + delay);
    }
}

static void finish_markers(simulation *s)
{
    while (s->finished.count) {
        uint32_t index = s->finished.items[--s->finished.count];
        s->r->end[index] = s->r->start[index];
        s->node_state[index] |= STARTED | ENDED;
        tell_dependants(s, index, false);
    }
}

static void start_node(simulation *s, uint32_t index)
{
    s->r->start[index] = s->now;
    s->node_state[index] |= STARTED;
    s->r->first_start = MIN(s->r->first_start, s->now);
    tell_dependants(s, index, true);
}

static void end_node(simulation *s, uint32_t index)
{
    s->r->end[index] = s->now;
    s->node_state[index] |= ENDED;
    s->r->last_end = MAX(s->r->last_end, s->now);
    tell_dependants(s, index, false);
}

static void reshare(simulation *s, uint16_t pool_index)
{
    pool *p = &s->pools[pool_index];
    pool_share(p);
    double soonest = INFINITY;
    for (size_t i = 0; i < p->running; i++) {
        resident *r = &p->residents.items[i];
        if (!r->started)
            start_node(s, s->g->node_of_op[r->op]);
        r->started = true;
        soonest = MIN(soonest, r->work / r->rate);
    }
    s->pool_due[pool_index] =
        p->running ? s->now + (nanos)ceil(MAX(0, MIN(soonest, 1e17))) : INT64_MAX;
}

static void become_ready(simulation *s, uint32_t index)
{
    uint32_t op = s->g->nodes.items[index].op;
    op_cost cost = cost_of_op(s->m, s->plan, op);
    if (!cost.pool) {
        start_node(s, index);
        heap_push(&s->events,
                  (timed){s->now + cost.body + cost.tail + cost.after, index, EVENT_END});
        return;
    }
    const trace *t = s->m->t;
    pool_advance(&s->pools[cost.pool], s->now, -1);
    pool_add(&s->pools[cost.pool],
             (resident){.demand = &s->m->demands.items[s->m->ops[op].demand],
                        .work = (double)cost.body,
                        .op = op,
                        .priority = t->streams.items[t->ops.items[op].stream].priority});
    reshare(s, cost.pool);
}

static void serve_pool(simulation *s, uint16_t pool_index)
{
    pool *p = &s->pools[pool_index];
    pool_advance(p, s->now, -1);
    for (size_t i = p->running; i-- > 0;) {
        resident *r = &p->residents.items[i];
        if (r->work >= 0.5)
            continue;
        op_cost cost = cost_of_op(s->m, s->plan, r->op);
        uint32_t index = s->g->node_of_op[r->op];
        if (!r->in_tail && r->demand->tail_part > 0) {
            r->in_tail = true;
            r->work = (double)cost.tail;
            continue;
        }
        pool_remove(p, i);
        if (cost.after)
            heap_push(&s->events, (timed){s->now + cost.after, index, EVENT_END});
        else
            end_node(s, index);
    }
    reshare(s, pool_index);
}

/* Moves a thread's clock on to *time; false if that is not known yet. */
static bool await(simulation *s, nanos *clock, const nanos *time, uint8_t *state, uint8_t known)
{
    s->awaited = state;
    if (*state & known)
        *clock = MAX(*clock, *time);
    else
        *state |= AWAITED;
    return *state & known;
}

static bool await_node(simulation *s, nanos *clock, uint32_t index, bool start)
{
    return !index || await(s, clock, &(start ? s->r->start : s->r->end)[index],
                           &s->node_state[index], start ? STARTED : ENDED);
}

static bool await_links(simulation *s, thread_state *thread, link_kind kind)
{
    uint32_t index = thread->call;
    if (!(s->m->calls[index].facts & FACT_HAS_LINKS))
        return true;
    for (const host_link *link = links_of(s->m, index); link && link->call == index; link++) {
        bool lock_gone = kind == LINK_LOCK && s->plan && s->plan[link->source] & EDIT_PRELOADED;
        if (link->kind != kind || lock_gone)
            continue;
        bool known = kind == LINK_RESULT
                         ? await_node(s, &thread->time, s->g->work_node[link->source], false)
                         : await(s, &thread->time, &s->r->call_end[link->source],
                                 &s->call_state[link->source], ENDED);
        if (!known)
            return false;
    }
    return true;
}

static bool enter_call(simulation *s, thread_state *thread, call_cost cost)
{
    uint32_t index = thread->call;
    bool prefetched = s->plan && s->plan[index] & EDIT_PREFETCHED;
    if (!await_links(s, thread, LINK_HAND_OFF) || (s->plan && !await_links(s, thread, LINK_RESULT)))
        return false;
    if (prefetched && thread->lap_start != NO_TIME)
        thread->time = MAX(thread->time, thread->lap_start + cost.gap);
    else
        thread->time += cost.gap;
    thread->lap_start = prefetched ? thread->time : thread->lap_start;
    for (uint32_t at = s->first_node[index]; at && s->g->nodes.items[at].call == index; at++)
        if (!s->g->nodes.items[at].op)
            meet(s, at, thread->time);
    finish_markers(s);
    return true;
}

static bool submit_call(simulation *s, thread_state *thread, call_cost cost)
{
    uint32_t index = thread->call;
    hold_kind hold = s->m->calls[index].hold;
    bool waits_first = hold == HOLD_DRAIN || hold == HOLD_QUEUE;
    if (!await_links(s, thread, LINK_LOCK) ||
        (waits_first && !await_node(s, &thread->time, s->g->wait_node[index], false)))
        return false;
    thread->time += cost.lead;
    const call *c = &s->m->t->calls.items[index];
    thread->works |= c->op_count > 0;
    EACH_OP (op, c)
        meet(s, s->g->node_of_op[op], thread->time + cost_of_op(s->m, s->plan, op).issue_delay);
    return true;
}

static bool return_from_call(simulation *s, thread_state *thread, call_cost cost)
{
    uint32_t index = thread->call;
    hold_kind hold = s->m->calls[index].hold;
    nanos resumed = thread->time;
    if (hold && !await_node(s, &resumed, s->g->wait_node[index], hold == HOLD_OWN_START))
        return false;
    thread->time = MAX(thread->time, resumed + cost.tail);
    if (s->call_state[index] & KEPT) {
        s->r->call_end[index] = thread->time;
        s->call_state[index] |= ENDED;
        wake_waiters(s, &s->call_state[index]);
    }
    thread->call = s->m->calls[index].next;
    return true;
}

static void run_thread(simulation *s, thread_state *thread)
{
    while (thread->call) {
        call_cost cost = cost_of_call(s->m, s->plan, thread->call);
        if (thread->phase == BEFORE_CALL && !enter_call(s, thread, cost))
            return;
        thread->phase = MAX(thread->phase, BEFORE_SUBMIT);
        if (thread->phase == BEFORE_SUBMIT && !submit_call(s, thread, cost))
            return;
        thread->phase = BEFORE_RETURN;
        if (!return_from_call(s, thread, cost))
            return;
        thread->phase = BEFORE_CALL;
    }
}

static bool step(simulation *s)
{
    finish_markers(s);
    for (size_t i = 0; i < s->woken.count; i++) {
        thread_state *thread = &s->threads[s->woken.items[i]];
        run_thread(s, thread);
        if (thread->call) {
            thread->next_waiter = (uint32_t)map_get(&s->waiters, (uintptr_t)s->awaited);
            map_put(&s->waiters, (uintptr_t)s->awaited, s->woken.items[i] + 1);
        }
    }
    s->woken.count = 0;
    uint16_t first = 0;
    for (uint32_t i = 1; i < s->m->pool_count; i++)
        first = s->pool_due[i] < s->pool_due[first] ? (uint16_t)i : first;
    if (first && s->pool_due[first] <= heap_next(&s->events)) {
        s->now = MAX(s->now, s->pool_due[first]);
        serve_pool(s, first);
        return true;
    }
    if (!s->events.count)
        return false;
    timed event = heap_pop(&s->events);
    s->now = MAX(s->now, event.time);
    (event.tag == EVENT_READY ? become_ready : end_node)(s, event.index);
    return true;
}

static nanos *unknown_times(size_t count)
{
    nanos *times = NEW_LARGE_ARRAY(nanos, count);
    for (size_t i = 0; i < count; i++)
        times[i] = NO_TIME;
    return times;
}

static void index_graph(simulation *s)
{
    const graph *g = s->g;
    EACH (e, g->edges)
        s->first_dependant[e->source]++;
    for (size_t index = 1; index <= node_count(g); index++)
        s->first_dependant[index] += s->first_dependant[index - 1];
    for (uint32_t index = node_count(g) - 1; index; index--) {
        s->first_node[g->nodes.items[index].call] = index;
        s->unmet[index] = 1;
        EACH_EDGE (e, g, index) {
            s->dependants[--s->first_dependant[e->source]] = (edge){index, e->kind};
            s->unmet[index]++;
        }
    }
}

static void prepare_times(simulation *s, result_size kept)
{
    bool gpu_only = kept == KEEP_GPU_TIMES;
    replay *r = s->r;
    size_t calls = s->m->t->calls.count;
    if (kept != KEEP_ALL) {
        free(r->edited.edges.items);
        r->edited.edges.items = NULL;
        r->edited.edges.count = r->edited.edges.capacity = 0;
    }
    if (gpu_only) {
        EACH (link, s->m->links)
            if (link->kind == LINK_HAND_OFF || link->kind == LINK_LOCK)
                s->call_state[link->source] = KEPT;
    } else {
        memset(s->call_state, KEPT, calls);
    }
    r->call_end = gpu_only ? NEW_ARRAY(nanos, calls) : unknown_times(calls);
    r->start = unknown_times(s->g->nodes.count);
    r->end = unknown_times(s->g->nodes.count);
}

static void simulate(replay *r, const model *m, const edit_set *plan, result_size kept)
{
    const trace *t = m->t;
    *r = (replay){.graph = &m->graph, .first_start = INT64_MAX, .last_end = NO_TIME};
    if (plan) {
        graph_build(&r->edited, m, plan);
        r->graph = &r->edited;
    }
    size_t nodes = r->graph->nodes.count;
    simulation s = {.r = r,
                    .m = m,
                    .g = r->graph,
                    .plan = plan,
                    .first_dependant = NEW_LARGE_ARRAY(uint32_t, nodes),
                    .dependants = NEW_LARGE_ARRAY(edge, r->graph->edges.count),
                    .first_node = NEW_LARGE_ARRAY(uint32_t, t->calls.count),
                    .unmet = NEW_LARGE_ARRAY(uint32_t, nodes),
                    .node_state = NEW_LARGE_ARRAY(uint8_t, nodes),
                    .call_state = NEW_LARGE_ARRAY(uint8_t, t->calls.count),
                    .threads = NEW_ARRAY(thread_state, t->threads.count),
                    .pools = NEW_ARRAY(pool, m->pool_count),
                    .pool_due = NEW_ARRAY(nanos, m->pool_count),
                    .now = INT64_MIN / 2};
    index_graph(&s);
    prepare_times(&s, kept);
    for (uint32_t i = 0; i < m->pool_count; i++)
        s.pool_due[i] = INT64_MAX;
    EACH_ROW (index, t->calls)
        if (!m->calls[index].previous)
            s.threads[t->calls.items[index].thread] =
                (thread_state){.call = index,
                               .time = link_source(m, index, LINK_HAND_OFF) ? NO_TIME : 0,
                               .lap_start = NO_TIME};
    for (uint32_t i = 0; i < t->threads.count; i++)
        PUSH(s.woken, i);
    while (step(&s))
        ;
    map_free(&s.waiters);
    for (size_t index = 0; index < nodes; index++)
        if (!(s.node_state[index] & STARTED))
            r->start[index] = NO_TIME;
    r->finish = r->last_end;
    for (size_t i = 0; i < t->threads.count; i++)
        if (s.threads[i].works)
            r->finish = MAX(r->finish, s.threads[i].time);

    for (uint32_t i = 0; i < m->pool_count; i++)
        free(s.pools[i].residents.items);
    void *arrays[] = {s.first_dependant, s.dependants,     s.first_node,   s.unmet,
                      s.node_state,      s.call_state,     s.threads,      s.pools,
                      s.pool_due,        s.finished.items, s.events.items, s.woken.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}

void replay_run(replay *r, const model *m, const edit_set *plan)
{
    simulate(r, m, plan, KEEP_ALL);
}

void replay_times(replay *r, const model *m, const edit_set *plan)
{
    simulate(r, m, plan, KEEP_TIMES);
}

void replay_gpu_times(replay *r, const model *m, const edit_set *plan)
{
    simulate(r, m, plan, KEEP_GPU_TIMES);
    free(r->call_end);
    r->call_end = NULL;
}

void replay_free(replay *r)
{
    graph_free(&r->edited);
    free(r->start);
    free(r->end);
    free(r->call_end);
}
