/* An event simulation. Threads run ahead as far as they can, since nothing that happens later can
 * change a call's times; the GPU's side advances in time order, since pools are shared. */
#include "model/replay.h"

#include "common/map.h"
#include "model/costs.h"
#include "model/heap.h"

#include <limits.h>
#include <math.h>
#include <string.h>

/* Three years: far beyond any run, and still safe to add to a time. */
#define LONGEST_WORK 1e17
/* Work is counted down in doubles, so less than half a nanosecond is none. */
#define NO_WORK_LEFT 0.5

enum { EVENT_READY, EVENT_ADMITTED, EVENT_END };
enum { AWAITED = 1, STARTED = 2, ENDED = 4, KEPT = 8 };
typedef enum { KEEP_ALL, KEEP_CALL_STARTS, KEEP_TIMES, KEEP_GPU_TIMES } result_size;
typedef enum { BEFORE_CALL, BEFORE_SUBMIT, BEFORE_RETURN } thread_phase;

typedef struct {
    uint32_t call;
    thread_phase phase;
    nanos time;
    nanos lap_start;     /* of its last call with prefetched host work */
    uint32_t paced_call; /* its last call with EDIT_PACED, and when that began */
    nanos paced_start;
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
    uint32_t *kept_for; /* by pool: the node that has the engine next, though it is not ready yet */
    uint32_t ending_copy; /* the node whose dependants are being told of its end, if it is a copy */
    index_list finished;  /* markers whose dependants have not been told */
    heap events;
    nanos now;
} simulation;

/* An engine serves a stream's queued copies in a row, before others that have waited longer. */
static void keep_engine_for(simulation *s, uint32_t index)
{
    const node *ended = &s->g->nodes.items[s->ending_copy];
    const node *next = &s->g->nodes.items[index];
    uint16_t engine = s->m->sharing.ops[ended->op].pool;
    if (s->m->sharing.ops[next->op].in_row && next->stream == ended->stream &&
        cost_of_op(s->m, s->plan, next->op).pool == engine &&
        s->r->start[index] <= s->now + NORMAL_LATENCY)
        s->kept_for[engine] = index;
}

static void meet(simulation *s, uint32_t index, nanos time)
{
    s->r->start[index] = MAX(s->r->start[index], time);
    if (--s->unmet[index])
        return;
    if (!s->g->nodes.items[index].op) {
        PUSH(s->finished, index);
        return;
    }
    heap_push(&s->events, (timed){s->r->start[index], index, EVENT_READY});
    if (s->ending_copy)
        keep_engine_for(s, index);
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
            delay =
                to.kind == s->m->timing.ops[op].direct_edge ? cost.release_delay : cost.edge_delay;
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
    if (s->kept_for[pool_index])
        p->running = 0;
    else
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
        p->running ? s->now + (nanos)ceil(MAX(0, MIN(soonest, LONGEST_WORK))) : INT64_MAX;
}

static int priority_in_replay(const simulation *s, uint32_t op)
{
    const operation *o = &s->m->t->ops.items[op];
    bool urgent = s->plan && s->plan[o->call] & EDIT_URGENT && o->kind == OP_KERNEL;
    return urgent ? INT_MIN : priority_of_op(s->m->t, op);
}

/* Priority interrupts no block. A kernel that outranks those which fill the GPU therefore waits
 * until one of them finishes a wave. */
static nanos wait_for_blocks(const simulation *s, const pool *p, uint32_t op)
{
    int priority = priority_in_replay(s, op);
    const demand *wanted = &s->m->sharing.demands.items[s->m->sharing.ops[op].demand];
    resource lacking;
    if (!p->running || p->residents.items[p->running - 1].priority <= priority ||
        pool_has_room(&p->room, wanted, &lacking) ||
        (s->m->sharing.ops[op].joins_tail && pool_is_draining(p)))
        return 0;
    double soonest = LONGEST_WORK;
    for (size_t i = 0; i < p->running; i++) {
        const resident *r = &p->residents.items[i];
        double left = MAX(0, r->work);
        if (!r->in_tail && r->demand->waves > 1) {
            op_cost cost = cost_of_op(s->m, s->plan, r->op);
            double wave = MAX(1, (double)(cost.body + cost.tail) / r->demand->waves);
            left = MIN(left, wave - fmod(MAX(0, (double)cost.body - left), wave));
        }
        soonest = MIN(soonest, left / r->rate);
    }
    return (nanos)ceil(soonest);
}

static void enter_pool(simulation *s, uint32_t index)
{
    uint32_t op = s->g->nodes.items[index].op;
    op_cost cost = cost_of_op(s->m, s->plan, op);
    const op_work *work = &s->m->sharing.ops[op];
    bool has_turn = s->kept_for[cost.pool] == index;
    if (has_turn)
        s->kept_for[cost.pool] = 0;
    pool_advance(&s->pools[cost.pool], s->now, -1);
    pool_add(&s->pools[cost.pool],
             (resident){.demand = &s->m->sharing.demands.items[work->demand],
                        .work = (double)cost.body,
                        .op = op,
                        .priority = has_turn ? INT_MIN : priority_in_replay(s, op),
                        .joins_tail = work->joins_tail});
    reshare(s, cost.pool);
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
    pool *p = &s->pools[cost.pool];
    pool_advance(p, s->now, -1);
    nanos wait = takes_turns(&s->m->t->ops.items[op]) ? 0 : wait_for_blocks(s, p, op);
    if (wait)
        heap_push(&s->events, (timed){s->now + wait, index, EVENT_ADMITTED});
    else
        enter_pool(s, index);
}

static void end_in_pool(simulation *s, uint32_t index)
{
    bool copies = is_copy(s->m->t->ops.items[s->g->nodes.items[index].op].kind);
    s->ending_copy = copies ? index : 0;
    end_node(s, index);
    /* An event between two copies does not break their row. */
    if (copies)
        finish_markers(s);
    s->ending_copy = 0;
}

static void serve_pool(simulation *s, uint16_t pool_index)
{
    pool *p = &s->pools[pool_index];
    pool_advance(p, s->now, -1);
    for (size_t i = p->running; i-- > 0;) {
        resident *r = &p->residents.items[i];
        if (r->work >= NO_WORK_LEFT)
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
            end_in_pool(s, index);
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

static bool await_call(simulation *s, thread_state *thread, uint32_t source)
{
    return await(s, &thread->time, &s->r->call_end[source], &s->call_state[source], ENDED);
}

static bool await_hand_offs(simulation *s, thread_state *thread)
{
    if (s->plan && worked_through_pause(s->m, s->plan[thread->call], thread->call))
        return true;
    EACH_LINK (link, &s->m->threads.hand_offs, thread->call)
        if (!await_call(s, thread, link->source))
            return false;
    return true;
}

static bool await_lock(simulation *s, thread_state *thread)
{
    uint32_t holder = link_source(&s->m->threads.locks, thread->call);
    return !holder || (s->plan && s->plan[holder] & EDIT_PRELOADED) ||
           await_call(s, thread, holder);
}

static bool await_results(simulation *s, thread_state *thread)
{
    EACH_LINK (link, &s->m->result_reads, thread->call)
        if (!(s->plan[link->source] & EDIT_SKIPPED) &&
            !await_node(s, &thread->time, s->g->work_node[link->source], false))
            return false;
    return true;
}

static void keep_pace(const model *m, thread_state *thread)
{
    const call *calls = m->t->calls.items;
    if (thread->paced_call)
        thread->time = MAX(thread->time, thread->paced_start + calls[thread->call].start -
                                             calls[thread->paced_call].start);
    else if (thread->lap_start != NO_TIME)
        thread->time =
            MAX(thread->time, thread->lap_start + calls[thread->call].start - m->span.start);
    thread->paced_call = thread->call;
    thread->paced_start = thread->time;
}

static bool enter_call(simulation *s, thread_state *thread, call_cost cost)
{
    uint32_t index = thread->call;
    bool prefetched = s->plan && s->plan[index] & EDIT_PREFETCHED;
    if (!await_hand_offs(s, thread) || (s->plan && !await_results(s, thread)))
        return false;
    if (prefetched && thread->lap_start != NO_TIME)
        thread->time = MAX(thread->time, thread->lap_start + cost.gap);
    else
        thread->time += cost.gap;
    if (s->plan && (s->plan[index] & (EDIT_PACED | EDIT_NO_PAUSE)) == EDIT_PACED)
        keep_pace(s->m, thread);
    /* The second lap's host work can begin with the first lap's GPU work. */
    if (prefetched || (s->plan && s->m->t->calls.items[index].start <= s->m->span.start))
        thread->lap_start = thread->time;
    if (s->r->call_start)
        s->r->call_start[index] = thread->time;
    for (uint32_t at = s->first_node[index]; at && s->g->nodes.items[at].call == index; at++)
        if (!s->g->nodes.items[at].op)
            meet(s, at, thread->time);
    finish_markers(s);
    return true;
}

static bool submit_call(simulation *s, thread_state *thread, call_cost cost)
{
    uint32_t index = thread->call;
    bool waits_first = waits_before_its_job(hold_of(s->m, index));
    if (!await_lock(s, thread) ||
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
    hold_kind hold = hold_of(s->m, index);
    nanos resumed = thread->time;
    if (hold && !await_node(s, &resumed, s->g->wait_node[index], hold == HOLD_OWN_START))
        return false;
    thread->time = MAX(thread->time, resumed + cost.tail);
    if (s->call_state[index] & KEPT) {
        s->r->call_end[index] = thread->time;
        s->call_state[index] |= ENDED;
        wake_waiters(s, &s->call_state[index]);
    }
    thread->call = next_call(s->m, index);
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
    for (uint32_t i = 1; i < s->m->sharing.pool_count; i++)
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
    if (event.tag == EVENT_READY)
        become_ready(s, event.index);
    else if (event.tag == EVENT_ADMITTED)
        enter_pool(s, event.index);
    else
        end_node(s, event.index);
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
        EACH (link, s->m->threads.hand_offs.links)
            s->call_state[link->source] = KEPT;
        EACH (link, s->m->threads.locks.links)
            s->call_state[link->source] = KEPT;
    } else {
        memset(s->call_state, KEPT, calls);
    }
    r->call_end = gpu_only ? NEW_ARRAY(nanos, calls) : unknown_times(calls);
    r->call_start = kept == KEEP_CALL_STARTS ? unknown_times(calls) : NULL;
    r->start = unknown_times(s->g->nodes.count);
    r->end = unknown_times(s->g->nodes.count);
}

static void simulate(replay *r, const model *m, const edit_set *plan, result_size kept)
{
    const trace *t = m->t;
    *r = (replay){.graph = &m->graph, .first_start = INT64_MAX, .last_end = NO_TIME};
    if (plan) {
        r->edited = graph_build(m, plan);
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
                    .pools = NEW_ARRAY(pool, m->sharing.pool_count),
                    .pool_due = NEW_ARRAY(nanos, m->sharing.pool_count),
                    .kept_for = NEW_ARRAY(uint32_t, m->sharing.pool_count),
                    .now = INT64_MIN / 2};
    index_graph(&s);
    prepare_times(&s, kept);
    for (uint32_t i = 0; i < m->sharing.pool_count; i++)
        s.pool_due[i] = INT64_MAX;
    EACH_ROW (index, t->calls)
        if (!previous_call(m, index))
            s.threads[t->calls.items[index].thread] =
                (thread_state){.call = index,
                               .time = link_source(&m->threads.hand_offs, index) ? NO_TIME : 0,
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

    for (uint32_t i = 0; i < m->sharing.pool_count; i++)
        free(s.pools[i].residents.items);
    void *arrays[] = {s.first_dependant, s.dependants,  s.first_node, s.unmet,    s.node_state,
                      s.call_state,      s.threads,     s.pools,      s.pool_due, s.finished.items,
                      s.events.items,    s.woken.items, s.kept_for};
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

void replay_for_drawing(replay *r, const model *m, const edit_set *plan)
{
    simulate(r, m, plan, KEEP_CALL_STARTS);
}

void replay_free(replay *r)
{
    graph_free(&r->edited);
    free(r->start);
    free(r->end);
    free(r->call_start);
    free(r->call_end);
}
