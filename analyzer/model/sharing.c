/* Runs the pools over the recorded intervals, to learn how long each operation would take alone and
 * when there was room for it. The replay puts the slow-down back, for whichever neighbours an
 * operation has there. */
#include "model/heap.h"
#include "model/model.h"

#include "common/map.h"

#include <math.h>

/* Pool 0 is none. */
enum { POOL_CALLBACKS = 1, POOL_FIRST_DEVICE };
enum { DEVICE_SMS, DEVICE_UPLOADS, DEVICE_DOWNLOADS, POOLS_PER_DEVICE };
enum { HISTORY = 32, EVENT_TAIL = 0, EVENT_END = 1 };

/* From this size on a transfer's time is all bandwidth. */
#define BULK_BYTES ((uint64_t)1 << 20)
/* What is left of a link's rated speed after packet headers. */
#define LINK_EFFICIENCY 0.85

typedef struct {
    pool_room room;
    nanos until;
    uint32_t ended_by;
} past_room;

typedef struct {
    pool shared;
    past_room history[HISTORY];
    uint64_t changes;
    nanos busy_until, busy, overlapped;
    uint32_t slot_demand;
    /* What find_room last learnt: this demand fitted all through the history up to that change. */
    uint32_t fitting_demand;
    uint64_t fitted_until;
} pool_record;

static uint16_t pool_for(const trace *t, const operation *o)
{
    uint32_t first = POOL_FIRST_DEVICE + device_of_stream(t, o->stream) * POOLS_PER_DEVICE;
    if (first > UINT16_MAX - POOLS_PER_DEVICE)
        return 0;
    switch (o->kind) {
    case OP_HOST_FUNCTION:
        return POOL_CALLBACKS;
    case OP_UPLOAD:
        return (uint16_t)(first + DEVICE_UPLOADS);
    case OP_DOWNLOAD:
        return (uint16_t)(first + DEVICE_DOWNLOADS);
    case OP_KERNEL:
        return (uint16_t)(first + DEVICE_SMS);
    case OP_DEVICE_COPY:
    case OP_MEMSET:
        return o->bytes >= BULK_BYTES ? (uint16_t)(first + DEVICE_SMS) : 0;
    default:
        return 0;
    }
}

static uint32_t add_demand(model *m, demand added)
{
    PUSH(m->demands, added);
    return (uint32_t)m->demands.count - 1;
}

static bool takes_turns(const operation *o)
{
    return o->kind == OP_UPLOAD || o->kind == OP_DOWNLOAD || o->kind == OP_HOST_FUNCTION;
}

/* One engine serves each direction, unless the trace shows copies side by side. */
static void assign_demands(model *m, pool_record *pools)
{
    const trace *t = m->t;
    uint32_t bandwidth_only = add_demand(m, slot_demand(0));
    map by_shape = {0};
    EACH (op, m->by_start) {
        const operation *o = &t->ops.items[*op];
        op_model *modelled = &m->ops[*op];
        modelled->pool = pool_for(t, o);
        modelled->demand = bandwidth_only;
        pool_record *p = &pools[modelled->pool];
        if (o->kind == OP_KERNEL) {
            uint32_t on = device_of_stream(t, o->stream);
            uint64_t key = (uint64_t)on << 32 | o->shape;
            if (!map_get(&by_shape, key))
                map_put(&by_shape, key,
                        add_demand(
                            m, kernel_demand(&t->devices.items[on], &t->shapes.items[o->shape])));
            modelled->demand = (uint32_t)map_get(&by_shape, key);
        } else if (takes_turns(o)) {
            nanos from = p->busy ? MAX(o->start, p->busy_until) : o->start;
            p->overlapped += MIN(from, o->end) - o->start;
            p->busy += MAX(0, o->end - from);
            p->busy_until = MAX(from, o->end);
        }
    }
    map_free(&by_shape);
    for (pool_record *p = pools; p < pools + m->pool_count; p++) {
        bool side_by_side = p->overlapped * 10 > p->busy;
        unsigned slots =
            side_by_side ? 1 + (unsigned)ceil((double)p->overlapped / (double)p->busy) : 1;
        demand turn = slot_demand(slots);
        turn.throughput = p == &pools[POOL_CALLBACKS] ? 0 : 1;
        p->slot_demand = add_demand(m, turn);
        pool_share(&p->shared);
    }
    EACH_ROW (op, t->ops)
        if (takes_turns(&t->ops.items[op]))
            m->ops[op].demand = pools[m->ops[op].pool].slot_demand;
}

static void begin_change(pool_record *p, nanos now, uint32_t op)
{
    pool_advance(&p->shared, now, 1);
    p->history[p->changes++ % HISTORY] = (past_room){p->shared.room, now, op};
}

static void find_room(const model *m, pool_record *p, uint32_t op)
{
    op_model *modelled = &m->ops[op];
    uint64_t unseen = p->changes - (modelled->demand == p->fitting_demand ? p->fitted_until : 0);
    for (uint64_t age = 1; age <= MIN(unseen, HISTORY); age++) {
        const past_room *past = &p->history[(p->changes - age) % HISTORY];
        resource lacking;
        if (!pool_has_room(&past->room, &m->demands.items[modelled->demand], &lacking)) {
            m->room_at[op] = past->until;
            modelled->cause = past->ended_by;
            modelled->exhausted = (uint8_t)lacking;
            return;
        }
    }
    p->fitting_demand = modelled->demand;
    p->fitted_until = p->changes;
}

/* When a kernel's last wave was placed. If another kernel began about then, that shows it. */
static nanos last_wave_at(const model *m, const uint32_t *position)
{
    const operation *ops = m->t->ops.items;
    const operation *o = &ops[*position];
    nanos wave =
        (nanos)((double)(o->end - o->start) / m->demands.items[m->ops[*position].demand].waves);
    const uint32_t *end = MIN(position + HISTORY, m->by_start.items + m->by_start.count);
    for (const uint32_t *next = position + 1; next < end && ops[*next].start < o->end; next++)
        if (ops[*next].kind == OP_KERNEL && m->ops[*next].pool == m->ops[*position].pool &&
            ops[*next].start > o->end - wave * 3 / 2)
            return m->t->calls.items[ops[*next].call].end < o->end - wave ? ops[*next].start
                                                                          : o->end - wave;
    return o->end - wave;
}

static void start_operation(model *m, pool_record *p, heap *events, const uint32_t *position)
{
    uint32_t op = *position;
    const operation *o = &m->t->ops.items[op];
    const demand *d = &m->demands.items[m->ops[op].demand];
    begin_change(p, o->start, p->shared.running ? p->shared.residents.items[0].op : 0);
    find_room(m, p, op);
    pool_add(
        &p->shared,
        (resident){.demand = d, .op = op, .priority = m->t->streams.items[o->stream].priority});
    pool_share(&p->shared);
    if (d->tail_part > 0)
        heap_push(events, (timed){last_wave_at(m, position), op, EVENT_TAIL});
    else
        heap_push(events, (timed){o->end, op, EVENT_END});
}

static void end_phase(model *m, pool_record *pools, heap *events)
{
    timed event = heap_pop(events);
    const operation *o = &m->t->ops.items[event.index];
    op_model *modelled = &m->ops[event.index];
    pool *p = &pools[modelled->pool].shared;
    begin_change(&pools[modelled->pool], event.time, event.index);
    resident *r = p->residents.items;
    while (r->op != event.index)
        r++;
    *(r->in_tail ? &modelled->tail : &modelled->body) = llround(r->work);
    r->work = 0;
    r->in_tail = true;
    if (event.tag == EVENT_TAIL)
        heap_push(events, (timed){o->end, event.index, EVENT_END});
    else
        pool_remove(p, (size_t)(r - p->residents.items));
    pool_share(p);
    /* It ran although the pool had no room, so it does not need any. */
    if (event.tag == EVENT_END && modelled->body + modelled->tail == 0) {
        modelled->pool = 0;
        modelled->body = o->end - o->start;
        m->room_at[event.index] = NO_TIME;
    }
}

static link_speed rated_speed(const device *d)
{
    if (d->link_bytes_per_s > 0)
        return (link_speed){(double)d->link_bytes_per_s / 1e9 * LINK_EFFICIENCY, SPEED_FROM_LINK};
    /* Sixteen lanes of the PCIe generation that came with the architecture. */
    double rated = d->compute_major >= 9 ? 63 : d->compute_major == 8 ? 31.5 : 15.75;
    return (link_speed){rated * LINK_EFFICIENCY, SPEED_ASSUMED};
}

static void measure_pinned_speed(model *m)
{
    const trace *t = m->t;
    struct {
        double bytes, time;
    }(*seen)[2] = allocate_zeroed(t->devices.count, sizeof *seen);
    EACH_ROW (op, t->ops) {
        const operation *o = &t->ops.items[op];
        bool pinned = o->host_memory == MEMORY_PINNED || o->host_memory == MEMORY_REGISTERED;
        if ((o->kind != OP_UPLOAD && o->kind != OP_DOWNLOAD) || !pinned || o->bytes < BULK_BYTES)
            continue;
        seen[device_of_stream(t, o->stream)][o->kind == OP_DOWNLOAD].bytes += (double)o->bytes;
        seen[device_of_stream(t, o->stream)][o->kind == OP_DOWNLOAD].time +=
            (double)m->ops[op].body;
    }
    m->pinned_speed = allocate_zeroed(t->devices.count, sizeof *m->pinned_speed);
    for (size_t on = 0; on < t->devices.count; on++) {
        for (int way = 0; way < 2; way++) {
            int from = seen[on][way].time > 0 ? way : !way;
            m->pinned_speed[on][way] =
                seen[on][from].time > 0
                    ? (link_speed){seen[on][from].bytes / seen[on][from].time, SPEED_FROM_TRACE}
                    : rated_speed(&t->devices.items[on]);
        }
    }
    free(seen);
}

void measure_sharing(model *m)
{
    const trace *t = m->t;
    m->pool_count =
        (uint32_t)MIN(POOL_FIRST_DEVICE + t->devices.count * POOLS_PER_DEVICE, UINT16_MAX);
    pool_record *pools = NEW_ARRAY(pool_record, m->pool_count);
    m->room_at = NEW_LARGE_ARRAY(nanos, t->ops.count);
    assign_demands(m, pools);
    heap events = {0};
    EACH (op, m->by_start) {
        const operation *o = &t->ops.items[*op];
        while (events.count && heap_next(&events) <= o->start)
            end_phase(m, pools, &events);
        m->room_at[*op] = NO_TIME;
        if (m->ops[*op].pool)
            start_operation(m, &pools[m->ops[*op].pool], &events, op);
        else
            m->ops[*op].body = o->end - o->start;
    }
    while (events.count)
        end_phase(m, pools, &events);
    for (uint32_t i = 0; i < m->pool_count; i++)
        free(pools[i].shared.residents.items);
    free(pools);
    free(events.items);
    measure_pinned_speed(m);
}
