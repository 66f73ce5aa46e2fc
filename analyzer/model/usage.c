#include "model/usage.h"

#include "model/heap.h"

typedef struct {
    time_span *items;
    size_t count, capacity;
    nanos closed; /* the length of those that cover_in_order has dropped */
} interval_list;

/* A GPU runs at most 128 kernels at once, and level 0 is idle. */
enum { MOST_LEVELS = 129 };
/* The last blocks of one kernel often touch the first of the next, for about this share of the busy
 * time. That is no concurrency. */
enum { TOUCHING_PER_THOUSAND = 2 };

typedef struct {
    nanos at_level[MOST_LEVELS]; /* time by the number of busy streams */
    uint32_t running, busy_streams;
    nanos updated;
    nanos shared; /* time so far with several streams busy */
} device_sweep;

typedef struct {
    uint32_t running;
    nanos since, shared_before;
    bool worked;
} stream_sweep;

typedef struct {
    usage *u;
    const trace *t;
    device_sweep *devices;
    stream_sweep *streams;
} sweep;

static void change(sweep *s, uint32_t stream_index, nanos time, bool starts)
{
    nanos now = counted_time(s->t, time);
    uint32_t on = device_of_stream(s->t, stream_index);
    device_sweep *d = &s->devices[on];
    device_usage *total = &s->u->devices[on];
    nanos elapsed = d->running ? now - d->updated : 0;
    total->busy += elapsed;
    total->overlapped += d->running > 1 ? elapsed : 0;
    d->shared += d->busy_streams > 1 ? elapsed : 0;
    d->at_level[MIN(d->busy_streams, MOST_LEVELS - 1)] += elapsed;
    d->updated = now;
    d->running += starts ? 1 : -1;

    stream_sweep *own = &s->streams[stream_index];
    if (starts && !own->running++) {
        own->since = now;
        own->shared_before = d->shared;
        d->busy_streams++;
    } else if (!starts && !--own->running) {
        s->u->streams[stream_index].busy += now - own->since;
        s->u->streams[stream_index].overlapped += d->shared - own->shared_before;
        d->busy_streams--;
    }
}

static uint32_t most_at_once(const device_sweep *d, nanos busy)
{
    uint32_t level = MOST_LEVELS - 1;
    for (nanos time = d->at_level[level];
         level > 1 && time <= busy / (1000 / TOUCHING_PER_THOUSAND);)
        time += d->at_level[--level];
    return level;
}

static void measure_overlap(usage *u, const model *m)
{
    const trace *t = m->t;
    sweep s = {u, t, NEW_ARRAY(device_sweep, t->devices.count),
               NEW_ARRAY(stream_sweep, t->streams.count)};
    heap ends = {0};
    for (size_t i = 0; i <= m->gpu.by_start.count; i++) {
        uint32_t op = i < m->gpu.by_start.count ? m->gpu.by_start.items[i] : 0;
        const operation *o = &t->ops.items[op];
        while (ends.count && (!op || heap_next(&ends) <= o->start)) {
            timed ended = heap_pop(&ends);
            change(&s, ended.index, ended.time, false);
        }
        if (!op || o->kind == OP_HOST_FUNCTION || !is_judged(t, op))
            continue;
        stream_usage *own = &u->streams[o->stream];
        uint32_t weight = op_weight(t, op);
        u->devices[device_of_stream(t, o->stream)].streams +=
            weight && !s.streams[o->stream].worked;
        s.streams[o->stream].worked |= weight > 0;
        own->kernels += o->kind == OP_KERNEL ? weight : 0;
        own->copies += is_copy(o->kind) && o->kind != OP_HOST_COPY ? weight : 0;
        own->released_by[m->timing.ops[op].release] += o->call ? weight : 0;
        change(&s, o->stream, o->start, true);
        heap_push(&ends, (timed){end_of_op(m, op), o->stream, 0});
    }
    for (size_t on = 0; on < t->devices.count; on++)
        u->devices[on].most_at_once = most_at_once(&s.devices[on], u->devices[on].busy);
    free(ends.items);
    free(s.devices);
    free(s.streams);
}

/* Joins with the last one where it can, which keeps the list short in a steady run. */
static void cover(interval_list *list, const model *m, nanos start, nanos end)
{
    time_span added = {counted_time(m->t, MAX(start, m->span.start)),
                       counted_time(m->t, MIN(end, m->span.end))};
    if (added.start >= added.end)
        return;
    if (list->count && added.start >= LAST(*list).start && added.start <= LAST(*list).end)
        LAST(*list).end = MAX(LAST(*list).end, added.end);
    else
        PUSH(*list, added);
}

/* For intervals that come by their starts, of which only the last need be kept. */
static void cover_in_order(interval_list *list, const model *m, nanos start, nanos end)
{
    cover(list, m, start, end);
    if (list->count == 2) {
        list->closed += list->items[0].end - list->items[0].start;
        list->items[0] = list->items[--list->count];
    }
}

static nanos covered(interval_list *list)
{
    bool sorted = true;
    for (size_t i = 1; sorted && i < list->count; i++)
        sorted = list->items[i - 1].start <= list->items[i].start;
    if (!sorted)
        SORT(*list, by_span_start);
    nanos total = list->closed;
    nanos reached = NO_TIME;
    EACH (item, *list) {
        total += MAX(0, item->end - MAX(item->start, reached));
        reached = MAX(reached, item->end);
    }
    return total;
}

static void split_span(usage *u, const model *m)
{
    const trace *t = m->t;
    interval_list recorded = {0};
    interval_list working = {0};
    interval_list in_cuda = {0};
    RESERVE(in_cuda, t->calls.count);
    EACH (op, m->gpu.by_start) {
        const operation *o = &t->ops.items[*op];
        if (o->kind == OP_HOST_FUNCTION)
            continue;
        cover_in_order(&recorded, m, o->start, o->end);
        cover_in_order(&working, m, o->start, end_with_children(m, *op));
    }
    EACH_OP (op, &t->calls.items[0])
        cover(&in_cuda, m, t->ops.items[op].start, t->ops.items[op].end);
    EACH_ROW (index, t->calls) {
        const call *c = &t->calls.items[index];
        nanos until = c->end;
        EACH_OP (op, c)
            until = MAX(until, end_with_children(m, op));
        cover(&in_cuda, m, c->op_count ? MIN(c->start, t->ops.items[c->first_op].start) : c->start,
              until);
    }
    u->gpu_work = covered(&working);
    u->inferred = u->gpu_work - covered(&recorded);
    u->waits = covered(&in_cuda) - u->gpu_work;
    u->host_work = model_span(m) - u->gpu_work - u->waits;
    free(recorded.items);
    free(working.items);
    free(in_cuda.items);
}

/* An operation that started late for no known reason, or a wait that returned late. */
static void measure_unexplained(usage *u, const model *m)
{
    const trace *t = m->t;
    interval_list late = {0};
    bool *prefetched = paging_find_prefetch_waits(t);
    EACH (op, m->gpu.by_start) {
        const operation *o = &t->ops.items[*op];
        if (o->call && m->timing.ops[*op].release != EDGE_EARLY &&
            !(prefetched && prefetched[o->call]))
            cover(&late, m, o->start - m->timing.ops[*op].lag + NORMAL_LATENCY, o->start);
    }
    EACH_ROW (index, t->calls) {
        const call *c = &t->calls.items[index];
        bool lacked_core = m->cores.calls && m->cores.calls[index].taken > 0;
        if (hold_of(m, index) == HOLD_SYNC && !m->timing.trims_pool[index] && !lacked_core &&
            !(prefetched && prefetched[index]))
            cover(&late, m, c->end - m->timing.calls[index].tail + c->tracer_ns + NORMAL_LATENCY,
                  c->end);
    }
    u->unexplained = covered(&late);
    free(late.items);
    free(prefetched);
}

typedef struct {
    usage *u;
    const model *m;
} measurement;

static void (*const measures[])(usage *, const model *) = {measure_overlap, split_span,
                                                           measure_unexplained};

static void measure(void *shared, size_t index)
{
    const measurement *of = shared;
    measures[index](of->u, of->m);
}

void usage_measure(usage *u, const model *m)
{
    *u = (usage){.streams = NEW_ARRAY(stream_usage, m->t->streams.count),
                 .devices = NEW_ARRAY(device_usage, m->t->devices.count)};
    parallel_for(COUNT_OF(measures), workers_for(m->t->calls.count), measure, &(measurement){u, m});
}

void usage_free(usage *u)
{
    free(u->streams);
    free(u->devices);
}
