/* How long each collective had the GPU to itself, and what kept other work away. */
#include "result/course/builder.h"

#include "common/search.h"

/* The times in which a device ran work other than NCCL's, joined and in order. */
typedef struct {
    time_span span;
    nanos before; /* the length of the earlier ones */
} busy_span;

typedef VECTOR(busy_span) busy_list;

static bool is_computation(const trace *t, uint32_t op)
{
    return t->ops.items[op].kind != OP_HOST_FUNCTION && !is_nccl_op(t, op);
}

static busy_list *find_busy_spans(const model *m)
{
    busy_list *devices = NEW_ARRAY(busy_list, m->t->devices.count);
    EACH (op, m->gpu.by_start) {
        const operation *o = &m->t->ops.items[*op];
        busy_list *busy = &devices[device_of_stream(m->t, o->stream)];
        busy_span last = busy->count ? LAST(*busy) : (busy_span){0};
        if (!is_computation(m->t, *op))
            continue;
        if (busy->count && o->start <= last.span.end)
            LAST(*busy).span.end = MAX(last.span.end, o->end);
        else
            PUSH(*busy,
                 (busy_span){{o->start, o->end}, last.before + last.span.end - last.span.start});
    }
    return devices;
}

static nanos busy_until(const busy_list *busy, nanos time)
{
    size_t begun = FIRST_NOT(at, 0, busy->count, busy->items[at].span.start <= time);
    if (!begun || !busy->items)
        return 0;
    const busy_span *last = &busy->items[begun - 1];
    return last->before + MIN(time, last->span.end) - last->span.start;
}

/* Goes by the next work that the program issued, and by the waits that it made before that. */
static exposure find_exposure(const model *m, uint32_t op, uint32_t *blocker)
{
    const trace *t = m->t;
    const operation *o = &t->ops.items[op];
    uint32_t next = op + 1;
    while (next < t->ops.count && next - op < LONGEST_SEARCH && !is_computation(t, next))
        next++;
    if (next == t->ops.count || !is_computation(t, next))
        return EXPOSURE_UNKNOWN;
    const operation *work = &t->ops.items[next];
    if (work->start < o->end)
        return EXPOSURE_RAN_OUT;
    bool came_late = t->calls.items[work->call].start >= o->end;
    for (uint32_t index = o->call + 1; index < work->call; index++) {
        const call *c = &t->calls.items[index];
        bool host_waits = came_late && hold_of(m, index) && c->start < o->end && c->end >= o->end;
        if (host_waits ||
            (!came_late && c->kind == CALL_STREAM_WAIT_EVENT && c->stream == work->stream)) {
            *blocker = index;
            return host_waits ? EXPOSURE_HOST_WAITS : EXPOSURE_STREAM_WAITS;
        }
    }
    *blocker = work->call;
    return came_late                   ? EXPOSURE_HOST_BUSY
           : work->stream == o->stream ? EXPOSURE_SAME_STREAM
                                       : EXPOSURE_UNKNOWN;
}

void exposure_measure(course_builder *b)
{
    const trace *t = b->t;
    busy_list *devices = find_busy_spans(b->m);
    for (uint32_t op = b->first_op; op < t->ops.count && t->ops.items[op].call < b->end_call;
         op++) {
        if (!is_nccl_op(t, op))
            continue;
        course_stop *stop = &b->stops.items[b->stop_of_op[op - b->first_op] - 1];
        const busy_list *busy = &devices[device_of_stream(t, t->ops.items[op].stream)];
        stop->alone =
            stop->end - stop->start - busy_until(busy, stop->end) + busy_until(busy, stop->start);
        uint32_t blocker = 0;
        stop->exposure = find_exposure(b->m, op, &blocker);
        stop->blocker = blocker ? activity_of_call(b, ACTIVITY_CALL, blocker) + 1 : 0;
    }
    for (size_t i = 0; i < t->devices.count; i++)
        free(devices[i].items);
    free(devices);
}
