/* Finds the links between a rank's stops. One pass over the moments of its run carries along, for
 * each moment, how long after which stops it can come. A walk back from each stop then says what
 * its links were spent on. */
#include "result/course/builder.h"

#include "base/large_array.h"
#include "common/search.h"
#include "result/course/arcs.h"
#include "trace/observations.h"

enum {
    /* A moment keeps the stop that decides it if collectives take no time, the one that does if
     * they take as long as they did, and the newest ones, behind which the older ones lie. */
    MOST_ANCHORS = 5,
    /* What takes less than one part in this many of a link gets no name there. */
    NAMED_PARTS = 32,
    MOMENTS_OF_A_CALL = 3,
    MOMENTS_OF_A_NODE = 2
};

typedef struct __attribute__((packed, aligned(4))) {
    uint32_t stop;
    nanos distance;
} anchor;

typedef struct {
    uint32_t count;
    anchor items[MOST_ANCHORS];
} anchor_set;

/* When a stop ends, in those two cases. */
typedef struct {
    nanos unhindered, replayed;
} stop_times;

typedef struct {
    course_builder *b;
    replayed_run run;
    course_link like;
    uint32_t first_node;
    nanos origin; /* the replay's time at which the course begins */
    anchor_set *of_calls, *of_nodes;
    stop_times *times;
    arc_list arcs;
    VECTOR(anchor) candidates;
    VECTOR(nanos) spent; /* by activity, on the link that is being walked */
    uint32_t step;       /* in which that time lies */
    index_list touched;  /* the activities that have time there */
} linker;

static bool is_of_node(moment at)
{
    return at.kind >= NODE_STARTED;
}

/* NULL for a moment outside the course. */
static anchor_set *anchors_of(const linker *k, moment at)
{
    if (is_of_node(at))
        return at.index < k->first_node
                   ? NULL
                   : &k->of_nodes[(size_t)(at.index - k->first_node) * MOMENTS_OF_A_NODE + at.kind -
                                  NODE_STARTED];
    if (at.index < k->b->first_call || at.index > k->b->end_call)
        return NULL;
    return &k->of_calls[(size_t)(at.index - k->b->first_call) * MOMENTS_OF_A_CALL + at.kind];
}

/* What came before the course follows its beginning, at the distance that the replay gave it. */
static anchor_set anchors_at(const linker *k, moment at)
{
    const anchor_set *known = anchors_of(k, at);
    if (known)
        return *known;
    const replay *r = k->run.r;
    nanos time = (at.kind == NODE_STARTED ? r->start
                  : at.kind == NODE_ENDED ? r->end
                                          : r->call_end)[at.index];
    return time == NO_TIME ? (anchor_set){0} : (anchor_set){1, {{0, time - k->origin}}};
}

static void find_arcs(linker *k, moment target)
{
    arcs_into(&k->arcs, &k->run, target);
    if (target.kind == CALL_ENTERED)
        EACH (each, k->arcs)
            each->time = MAX(0, each->time - k->b->peer_wait[target.index - k->b->first_call]);
}

static void offer(linker *k, anchor offered)
{
    EACH (known, k->candidates) {
        if (known->stop == offered.stop) {
            known->distance = MAX(known->distance, offered.distance);
            return;
        }
    }
    PUSH(k->candidates, offered);
}

static int newest_first(const void *left, const void *right)
{
    return COMPARE(((const anchor *)right)->stop, ((const anchor *)left)->stop);
}

static stop_times time_after(const linker *k, anchor from)
{
    stop_times end = k->times[from.stop];
    return (stop_times){end.unhindered + from.distance, end.replayed + from.distance};
}

static anchor_set choose_anchors(linker *k)
{
    const anchor *all = k->candidates.items;
    size_t unhindered = 0, replayed = 0;
    if (k->candidates.count > MOST_ANCHORS) {
        SORT(k->candidates, newest_first);
        for (size_t i = 1; i < k->candidates.count; i++) {
            stop_times time = time_after(k, all[i]);
            if (time.unhindered > time_after(k, all[unhindered]).unhindered)
                unhindered = i;
            if (time.replayed > time_after(k, all[replayed]).replayed)
                replayed = i;
        }
    }
    anchor_set chosen = {0};
    size_t spare = MOST_ANCHORS - 1 - (unhindered != replayed);
    for (size_t i = 0; i < k->candidates.count; i++) {
        bool decides = i == unhindered || i == replayed;
        if (decides || spare)
            chosen.items[chosen.count++] = all[i];
        spare -= !decides && spare;
    }
    k->candidates.count = 0;
    return chosen;
}

static void offer_arcs(linker *k)
{
    EACH (each, k->arcs) {
        anchor_set from = anchors_at(k, each->source);
        for (uint32_t i = 0; i < from.count; i++)
            offer(k, (anchor){from.items[i].stop, from.items[i].distance + each->time});
    }
}

static void spend(linker *k, uint32_t activity, nanos time)
{
    while (k->spent.count <= activity)
        PUSH(k->spent, 0);
    if (time > 0 && !k->spent.items[activity])
        PUSH(k->touched, activity);
    k->spent.items[activity] += MAX(0, time);
}

static void spend_on_pause(linker *k, uint32_t index, nanos time)
{
    const model *m = k->b->m;
    sample_list taken =
        samples_during(m->t, m->t->calls.items[index].thread, pause_before(m, index));
    nanos working = 0;
    EACH (sample, taken)
        working += sample->stack && !is_peer_wait(m, sample);
    if (!working)
        spend(k, activity_of_pause(k->b, index, 0), time);
    EACH (sample, taken)
        if (working && sample->stack && !is_peer_wait(m, sample))
            spend(k, activity_of_pause(k->b, index, sample->stack), time / working);
}

static void add_efforts(linker *k)
{
    course_builder *b = k->b;
    uint32_t link = (uint32_t)b->links.count - 1;
    nanos length = LAST(b->links).length;
    nanos rest[] = {[ACTIVITY_HOST] = 0, [ACTIVITY_GPU] = 0};
    EACH (activity, k->touched) {
        nanos time = k->spent.items[*activity];
        if (time >= MAX(length / NAMED_PARTS, NORMAL_LATENCY))
            PUSH(b->efforts, (course_effort){link, *activity, k->step, time});
        else
            rest[b->activities.items[*activity].kind == ACTIVITY_GPU ? ACTIVITY_GPU
                                                                     : ACTIVITY_HOST] += time;
        k->spent.items[*activity] = 0;
    }
    k->touched.count = 0;
    for (activity_kind kind = 0; kind < COUNT_OF(rest); kind++) {
        if (rest[kind]) {
            course_effort effort = {link, activity_of_the_rest(b, kind), k->step, rest[kind]};
            PUSH(b->efforts, effort);
        }
    }
}

/* The pause before a step's first call is the end of the step before. */
static void enter_step_of(linker *k, moment at)
{
    const index_list *begins = &k->b->step_calls;
    uint32_t index = is_of_node(at) ? k->run.r->graph->nodes.items[at.index].call : at.index;
    index -= at.kind == CALL_ENTERED;
    uint32_t step = (uint32_t)FIRST_NOT(i, 1, begins->count - 1, begins->items[i] <= index) - 1;
    if (step != k->step)
        add_efforts(k);
    k->step = step;
}

/* The time before a node starts is latency, which is no activity. */
static void spend_on_arc(linker *k, moment target, nanos time)
{
    if (time <= 0 || target.kind == NODE_STARTED)
        return;
    enter_step_of(k, target);
    if (target.kind == CALL_ENTERED) {
        spend_on_pause(k, target.index, time);
    } else if (target.kind == NODE_ENDED) {
        uint32_t index = k->run.r->graph->nodes.items[target.index].call;
        spend(k, activity_of_call(k->b, ACTIVITY_GPU, index), time);
    } else {
        spend(k, activity_of_call(k->b, ACTIVITY_CALL, target.index), time);
    }
}

static const arc *arc_on_path(const linker *k, anchor path)
{
    EACH (each, k->arcs) {
        anchor_set from = anchors_at(k, each->source);
        for (uint32_t i = 0; i < from.count; i++)
            if (from.items[i].stop == path.stop &&
                from.items[i].distance + each->time == path.distance)
                return each;
    }
    return NULL;
}

/* Begins with the arcs into the target in k->arcs. */
static void walk_back(linker *k, moment target, anchor path)
{
    for (const arc *taken = arc_on_path(k, path); taken; taken = arc_on_path(k, path)) {
        spend_on_arc(k, target, taken->time);
        path.distance -= taken->time;
        target = taken->source;
        if (!anchors_of(k, target) || (path.stop && !path.distance))
            return;
        find_arcs(k, target);
    }
}

/* For the course's end, whose arcs come from all that may be last. */
static void find_last_arcs(linker *k)
{
    const course_builder *b = k->b;
    const graph *g = k->run.r->graph;
    uint32_t *last_node = NEW_ARRAY(uint32_t, b->t->streams.count);
    uint32_t *last_call = NEW_ARRAY(uint32_t, b->t->threads.count);
    for (uint32_t index = b->first_call; index < b->end_call; index++) {
        const call *c = &b->t->calls.items[index];
        if (c->op_count || last_call[c->thread])
            last_call[c->thread] = index;
        EACH_OP (op, c)
            last_node[b->t->ops.items[op].stream] = g->node_of_op[op];
    }
    k->arcs.count = 0;
    for (size_t i = 0; i < b->t->streams.count; i++)
        if (last_node[i])
            PUSH(k->arcs, (arc){{NODE_ENDED, last_node[i]}, 0});
    for (size_t i = 0; i < b->t->threads.count; i++)
        if (last_call[i])
            PUSH(k->arcs, (arc){{CALL_RETURNED, last_call[i]}, 0});
    if (b->has_next_step)
        PUSH(k->arcs, (arc){{CALL_ENTERED, b->end_call}, 0});
    free(last_node);
    free(last_call);
}

static void add_links(linker *k, uint32_t stop, moment at, const anchor_set *anchors)
{
    stop_times *start = &k->times[stop];
    for (uint32_t i = 0; i < anchors->count; i++) {
        anchor from = anchors->items[i];
        stop_times time = time_after(k, from);
        start->unhindered = i ? MAX(start->unhindered, time.unhindered) : time.unhindered;
        start->replayed = i ? MAX(start->replayed, time.replayed) : time.replayed;
        if (from.stop >= stop)
            continue;
        PUSH(k->b->links,
             (course_link){k->like.fix, k->like.with_all_fixes, from.stop, stop, from.distance});
        if (k->like.fix || !from.stop)
            continue;
        if (stop > k->b->stops.count)
            find_last_arcs(k);
        else
            find_arcs(k, at);
        walk_back(k, at, from);
        add_efforts(k);
    }
}

/* With a stop there, later moments follow that stop instead of those before it. */
static void reach(linker *k, moment at, uint32_t stop)
{
    find_arcs(k, at);
    offer_arcs(k);
    /* A thread's first call follows nothing. */
    if (!k->arcs.count && at.kind == CALL_ENTERED && k->run.r->call_end[at.index] != NO_TIME)
        offer(k, (anchor){0, k->run.r->call_end[at.index] - k->origin});
    anchor_set anchors = choose_anchors(k);
    if (stop) {
        add_links(k, stop, at, &anchors);
        anchors = (anchor_set){1, {{stop, 0}}};
    }
    *anchors_of(k, at) = anchors;
}

static void reach_node(linker *k, uint32_t index)
{
    uint32_t op = k->run.r->graph->nodes.items[index].op;
    uint32_t stop = op ? k->b->stop_of_op[op - k->b->first_op] : 0;
    moment start = {NODE_STARTED, index}, end = {NODE_ENDED, index};
    if (!stop || !is_nccl_op(k->b->t, op)) {
        reach(k, start, stop);
        reach(k, end, 0);
        return;
    }
    /* What follows only a collective's start does not depend on the other ranks. */
    reach(k, start, 0);
    add_links(k, stop, start, anchors_of(k, start));
    k->times[stop].replayed += k->b->stops.items[stop - 1].end - k->b->stops.items[stop - 1].start;
    *anchors_of(k, end) = (anchor_set){1, {{stop, 0}}};
}

static void reach_all(linker *k)
{
    const course_builder *b = k->b;
    const graph *g = k->run.r->graph;
    uint32_t next = k->first_node;
    for (uint32_t index = b->first_call; index < b->end_call; index++) {
        reach(k, (moment){CALL_ENTERED, index}, b->stop_of_call[index - b->first_call]);
        /* A call may wait for one of its own markers before it submits its work. */
        while (next < node_count(g) && g->nodes.items[next].call == index &&
               !g->nodes.items[next].op)
            reach_node(k, next++);
        reach(k, (moment){CALL_SUBMITTED, index}, 0);
        while (next < node_count(g) && g->nodes.items[next].call == index)
            reach_node(k, next++);
        reach(k, (moment){CALL_RETURNED, index}, 0);
    }
    if (b->has_next_step)
        reach(k, (moment){CALL_ENTERED, b->end_call}, 0);
    find_last_arcs(k);
    offer_arcs(k);
    anchor_set last = choose_anchors(k);
    add_links(k, (uint32_t)b->stops.count + 1, (moment){NODE_STARTED, 0}, &last);
}

void links_add_for_plan(course_builder *b, const edit_set *plan, course_link like)
{
    replay r;
    replay_run(&r, b->m, plan);
    const graph *g = r.graph;
    linker k = {.b = b, .run = {b->m, plan, &r}, .like = like};
    k.first_node =
        (uint32_t)FIRST_NOT(at, 1, node_count(g), g->nodes.items[at].call < b->first_call);
    k.origin = r.start[g->node_of_op[b->first_op]];
    if (k.origin != NO_TIME) {
        k.of_calls = NEW_LARGE_ARRAY(anchor_set,
                                     (size_t)(b->end_call - b->first_call + 1) * MOMENTS_OF_A_CALL);
        k.of_nodes =
            NEW_LARGE_ARRAY(anchor_set, (g->nodes.count - k.first_node) * MOMENTS_OF_A_NODE);
        k.times = NEW_ARRAY(stop_times, b->stops.count + 2);
        reach_all(&k);
    }
    void *arrays[] = {k.of_calls,         k.of_nodes,    k.times,        k.arcs.items,
                      k.candidates.items, k.spent.items, k.touched.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    replay_free(&r);
}
