/* Each stream's creator, work and waits. */
#include "result/describe.h"

#include "common/map.h"
#include "common/vocabulary.h"
#include "result/text.h"
#include "rules/phrases.h"

#include <string.h>

/* Streams times call sites can run to millions, so each stream may list only its share of these. */
enum { MOST_ENTRIES = 20000 };
/* However many streams there are, each has room for an upload, two kernels and a download. */
enum { FEWEST_PER_LIST = 4 };

typedef struct {
    VECTOR(work_result) work;
    VECTOR(wait_result) waits;
    int64_t unlisted;
} stream_lists;

typedef struct {
    arena *memory;
    const model *m;
    stream_lists *lists;                /* by stream */
    map work_positions, wait_positions; /* by what tells entries apart: a place in a list, from 1 */
    size_t most_per_list;
} lister;

static int64_t stream_id(const trace *t, uint32_t stream_index)
{
    return stream_index ? t->streams.items[stream_index].id : NO_NUMBER;
}

static void list_work(lister *l, uint32_t index)
{
    const trace *t = l->m->t;
    const call *c = &t->calls.items[index];
    stream_lists *own = &l->lists[c->stream];
    operation_kind kind = work_of_call(t, c);
    bool is_graph = c->kind == CALL_GRAPH_LAUNCH;
    uint64_t what = is_graph ? UINT64_MAX : (uint64_t)c->function << 8 | kind;
    uint64_t key = hash_mix(hash_mix(l->m->sites.of_call[index], what), c->stream);
    uint32_t weight = call_weight(t, index);
    size_t position = map_get(&l->work_positions, key);
    if (position && position <= own->work.count) {
        own->work.items[position - 1].count += weight;
    } else if (own->work.count >= l->most_per_list) {
        own->unlisted += weight;
    } else {
        const char *name = is_graph ? "graph"
                           : kind == OP_KERNEL
                               ? result_copy_text(l->memory, kernel_phrase(t, c->function).text)
                               : operation_kind_names[kind];
        PUSH(own->work, (work_result){.name = name,
                                      .site = site_describe(l->memory, l->m, ROLE_WORK, index),
                                      .count = weight});
        map_put(&l->work_positions, key, own->work.count);
    }
}

/* The waiter is the stream of `later`, or the host. */
static void list_wait(lister *l, uint32_t listed_under, wait_kind kind, uint32_t later,
                      uint32_t earlier)
{
    const model *m = l->m;
    stream_lists *own = &l->lists[listed_under];
    uint32_t other = m->t->calls.items[earlier].stream;
    uint64_t sites = hash_mix(m->sites.of_call[later], m->sites.of_call[earlier]);
    uint64_t key = hash_mix(hash_mix(hash_mix(sites, other), kind), listed_under);
    uint32_t weight = call_weight(m->t, later);
    size_t position = map_get(&l->wait_positions, key);
    if (position && position <= own->waits.count) {
        own->waits.items[position - 1].count += weight;
    } else if (own->waits.count >= l->most_per_list) {
        own->unlisted += weight;
    } else {
        PUSH(own->waits, (wait_result){.kind = kind,
                                       .stream = stream_id(m->t, other),
                                       .site = site_describe(l->memory, m, ROLE_WAIT, later),
                                       .source = site_describe(l->memory, m, ROLE_SOURCE, earlier),
                                       .count = weight});
        map_put(&l->wait_positions, key, own->waits.count);
    }
}

static void list_call(lister *l, uint32_t index)
{
    const model *m = l->m;
    const graph *g = &m->graph;
    const call *c = &m->t->calls.items[index];
    if (issues_work(c))
        list_work(l, index);
    if (hold_of(m, index) == HOLD_SYNC && c->kind != CALL_DEVICE_SYNC && g->wait_node[index]) {
        uint32_t awaited = g->nodes.items[g->wait_node[index]].call;
        list_wait(l, m->t->calls.items[awaited].stream, WAIT_HOST, index, c->event ? awaited : 0);
    }
    uint32_t first = entry_node(m, index);
    bool bound = false;
    EACH_EDGE (e, g, first) {
        bound |= e->kind == EDGE_EVENT;
        if (e->kind == EDGE_EVENT || e->kind == EDGE_LEGACY || e->kind == EDGE_VALUE)
            list_wait(l, c->stream,
                      e->kind == EDGE_EVENT   ? WAIT_EVENT
                      : e->kind == EDGE_VALUE ? WAIT_VALUE
                                              : WAIT_LEGACY_FENCE,
                      index, g->nodes.items[e->source].call);
    }
    if (first && c->kind == CALL_STREAM_WAIT_EVENT && !bound)
        list_wait(l, c->stream, WAIT_UNRECORDED_EVENT, index, 0);
}

static stream_result describe_stream(const lister *l, uint32_t index, const stream_usage *used)
{
    const trace *t = l->m->t;
    const stream *s = &t->streams.items[index];
    uint32_t on = device_of_stream(t, index);
    bool timed = l->m->gpu.judged_ops;
    stream_result described = {
        .id = stream_id(t, index),
        .device = on ? t->devices.items[on].ordinal : NO_NUMBER,
        .kind = s->kind,
        .priority = s->priority,
        .creator = site_describe(l->memory, l->m, ROLE_STREAM_CREATION, s->created_by),
        .kernels = timed ? (int64_t)used->kernels : NO_NUMBER,
        .copies = timed ? (int64_t)used->copies : NO_NUMBER,
        .busy = timed ? used->busy : NO_TIME,
        .overlapped = timed ? used->overlapped : NO_TIME,
        .unlisted = l->lists[index].unlisted};
    memcpy(described.released_by, used->released_by, sizeof described.released_by);
    KEEP_LIST(l->memory, described.work, l->lists[index].work);
    KEEP_LIST(l->memory, described.waits, l->lists[index].waits);
    return described;
}

void streams_describe(process_result *process, const model *m, const usage *used)
{
    const trace *t = m->t;
    lister l = {.memory = &process->memory,
                .m = m,
                .lists = NEW_ARRAY(stream_lists, t->streams.count),
                .most_per_list =
                    MAX(FEWEST_PER_LIST, MOST_ENTRIES / MAX(1, m->host.working_streams))};
    EACH_ROW (index, t->calls)
        if (!(t->calls.items[index].flags & CALL_LEFT_OUT) && call_weight(t, index))
            list_call(&l, index);
    VECTOR(stream_result) streams = {0};
    for (uint32_t index = 0; index < t->streams.count; index++)
        if (used->streams[index].busy || l.lists[index].work.count || l.lists[index].waits.count)
            PUSH(streams, describe_stream(&l, index, &used->streams[index]));
    KEEP_LIST(&process->memory, process->streams, streams);
    map_free(&l.work_positions);
    map_free(&l.wait_positions);
    free(l.lists);
}
