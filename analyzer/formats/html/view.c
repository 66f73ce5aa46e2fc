/* Places a scene's bars in rows and in time, and sums up those that are not kept. */
#include "formats/html/scene.h"

#include "rules/phrases.h"

#include <inttypes.h>

/* About one for each pixel of a row that shows the whole run. */
enum { MOST_BLOCKS_IN_A_ROW = 1200 };

typedef enum { ROW_THREAD, ROW_RANGES, ROW_STREAM } row_kind;

typedef struct {
    nanos start, end; /* NO_TIME: not in this view */
    uint32_t owner;   /* its thread or stream */
    row_kind kind;
} place;

typedef struct {
    nanos start, end, busy;
    int64_t count;
} block;

typedef struct {
    scene *s;
    const replay *fixed;
    block *open; /* by row */
    nanos width;
    json_t *blocks;
} summary;

static phrase row_label(const trace *t, row_kind kind, uint32_t owner)
{
    if (kind == ROW_THREAD)
        return phrase_of("thread %" PRId64, t->threads.items[owner]);
    if (kind == ROW_RANGES)
        return owner ? phrase_of("NVTX %" PRId64, t->threads.items[owner]) : phrase_of("NVTX");
    if (!owner || owner >= t->streams.count)
        return phrase_of(owner ? "new stream" : "other work");
    phrase name = t->streams.items[owner].kind == STREAM_LEGACY ? phrase_of("default stream")
                                                                : stream_phrase(t, owner);
    return t->devices.count <= 2 ? name
                                 : phrase_of("%s, GPU %" PRId64, name.text,
                                             t->devices.items[device_of_stream(t, owner)].ordinal);
}

/* Past the limit, all further threads share a row, and so do all further streams. */
static uint32_t row_of(scene *s, place p)
{
    static const char *const overflow[] = {"other threads", "other NVTX", "other streams"};
    uint64_t key = (uint64_t)(p.kind + 1) << 32 | p.owner;
    uint64_t number = map_get(&s->row_numbers, key);
    if (number)
        return (uint32_t)number - 1;
    bool full = json_array_size(s->rows) >= s->most_rows;
    if (full) {
        key |= UINT32_MAX;
        number = map_get(&s->row_numbers, key);
    }
    if (!number) {
        json_array_append_new(
            s->rows, json_pack("[s, i, I]",
                               full ? overflow[p.kind] : row_label(s->m->t, p.kind, p.owner).text,
                               (int)p.kind, (json_int_t)(uint32_t)key));
        number = json_array_size(s->rows);
        map_put(&s->row_numbers, key, number);
    }
    return (uint32_t)number - 1;
}

static place place_of(const model *m, const replay *fixed, uint32_t bar)
{
    const trace *t = m->t;
    if (bar < t->calls.count) {
        const call *c = &t->calls.items[bar];
        nanos end = c->returned ? c->end : MAX(c->end, t->end_ns);
        if (!fixed)
            return (place){c->start, end, c->thread, ROW_THREAD};
        bool is_replayed = fixed->call_end[bar] != NO_TIME;
        return (place){is_replayed ? fixed->call_start[bar] : NO_TIME, fixed->call_end[bar],
                       c->thread, ROW_THREAD};
    }
    if (bar >= bar_of_range(t, 0)) {
        const nvtx_range *r = &t->ranges.items[bar - bar_of_range(t, 0)];
        nanos last = MAX(MAX(LAST(t->calls).end, m->span.end), r->start);
        return (place){fixed ? NO_TIME : r->start, MIN(r->end, last), r->thread, ROW_RANGES};
    }
    uint32_t op = bar - (uint32_t)t->calls.count;
    uint32_t index = fixed ? fixed->graph->node_of_op[op] : 0;
    time_span ran = op_times(m, fixed, op);
    return (place){ran.start, ran.end,
                   index ? fixed->graph->nodes.items[index].stream : t->ops.items[op].stream,
                   ROW_STREAM};
}

static void close_block(summary *sum, uint32_t row)
{
    block *b = &sum->open[row];
    nanos length = MAX(1, b->end - b->start);
    if (b->count)
        APPEND(sum->blocks, row, b->start, length, b->count,
               (int64_t)MIN(100, 100.0 * (double)b->busy / (double)length));
    b->count = 0;
}

/* A kept bar ends the block before it, so that blocks do not cover what is shown in detail. */
static void sum_up(summary *sum, uint32_t bar)
{
    place p = place_of(sum->s->m, sum->fixed, bar);
    if (p.start == NO_TIME)
        return;
    uint32_t row = row_of(sum->s, p);
    block *b = &sum->open[row];
    if (sum->s->numbers[bar] || p.start - b->start > sum->width)
        close_block(sum, row);
    if (sum->s->numbers[bar])
        return;
    if (!b->count)
        *b = (block){p.start, p.end, 0, 0};
    *b = (block){MIN(b->start, p.start), MAX(b->end, p.end), b->busy + p.end - p.start,
                 b->count + 1};
}

static json_t *describe_blocks(scene *s, const replay *fixed)
{
    const model *m = s->m;
    const trace *t = m->t;
    size_t rows = MIN(t->threads.count + t->streams.count, s->most_rows);
    size_t in_a_row = MAX(1, MIN(MOST_BLOCKS_IN_A_ROW, s->most_blocks / MAX(1, rows)));
    nanos length = MAX(LAST(t->calls).end, m->span.end) - MIN(m->span.start, 0);
    summary sum = {s, fixed, NEW_ARRAY(block, s->most_rows + ROW_STREAM + 1),
                   length / (nanos)in_a_row, json_array()};
    EACH_ROW (index, t->calls)
        sum_up(&sum, index);
    EACH (op, m->gpu.by_start)
        sum_up(&sum, bar_of_op(t, *op));
    for (uint32_t row = 0; row < json_array_size(s->rows); row++)
        close_block(&sum, row);
    free(sum.open);
    return sum.blocks;
}

static json_t *describe_judged(const model *m, const replay *fixed)
{
    time_span span = {INT64_MAX, NO_TIME};
    for (uint32_t op = 1; fixed && op < m->t->ops.count; op++) {
        time_span ran = op_times(m, fixed, op);
        if (is_judged(m->t, op) && ran.start != NO_TIME)
            span = (time_span){MIN(span.start, ran.start), MAX(span.end, ran.end)};
    }
    if (span.end < span.start)
        span = m->span;
    return json_pack("[I, I]", (json_int_t)span.start, (json_int_t)span.end);
}

json_t *scene_view(scene *s, const replay *fixed)
{
    json_t *places = json_array();
    nanos previous = 0;
    for (uint32_t bar = 1; bar < bar_count(s->m->t); bar++) {
        if (!s->numbers[bar])
            continue;
        place p = place_of(s->m, fixed, bar);
        if (p.start == NO_TIME) {
            APPEND(places, -1, 0, 0);
        } else {
            int64_t row = row_of(s, p);
            APPEND(places, row, p.start - previous, p.end - p.start);
            previous = p.start;
        }
    }
    return json_pack("{s:o, s:o, s:o, s:o}", "places", places, "blocks", describe_blocks(s, fixed),
                     "steps", scene_step_times(s, fixed), "judged", describe_judged(s->m, fixed));
}
