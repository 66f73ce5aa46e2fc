/* Each stream's creator, work and waits, as JSON. */
#include "report/document.h"

#include "common/map.h"
#include "common/vocabulary.h"
#include "rules/phrases.h"

/* Streams times call sites can run to millions. Each stream may list its share of so many. */
enum { MOST_ENTRIES = 20000, FEWEST_PER_LIST = 4 };

typedef struct {
    const analysis *a;
    json_t **described; /* by stream */
    map entries;        /* what tells entries apart, to the JSON integer that counts them */
    size_t most_per_list;
    uint64_t *unlisted; /* by stream */
} lister;

/* Returns the entry if it is new, to be filled in. */
static json_t *count_entry(lister *l, uint32_t stream_index, const char *list, uint64_t key)
{
    key = hash_mix(hash_mix(key, stream_index), (unsigned char)list[1]);
    json_t *count = (json_t *)(uintptr_t)map_get(&l->entries, key);
    if (count) {
        json_integer_set(count, json_integer_value(count) + 1);
        return NULL;
    }
    json_t *entries = json_object_get(l->described[stream_index], list);
    if (json_array_size(entries) >= l->most_per_list) {
        l->unlisted[stream_index]++;
        return NULL;
    }
    json_t *entry = json_pack("{s:i}", "count", 1);
    map_put(&l->entries, key, (uintptr_t)json_object_get(entry, "count"));
    json_array_append_new(entries, entry);
    return entry;
}

static json_t *stream_id(const trace *t, uint32_t stream_index)
{
    return stream_index ? json_integer(t->streams.items[stream_index].id) : json_null();
}

static void list_work(lister *l, uint32_t index)
{
    const trace *t = l->a->t;
    const call *c = &t->calls.items[index];
    operation_kind kind = work_of_call(t, c);
    bool is_graph = c->kind == CALL_GRAPH_LAUNCH;
    uint64_t what = is_graph ? UINT64_MAX : (uint64_t)c->function << 8 | kind;
    json_t *entry =
        count_entry(l, c->stream, "work", hash_mix(l->a->m->sites.of_call[index], what));
    if (!entry)
        return;
    json_object_set_new(entry, "name",
                        text_value(is_graph            ? "graph"
                                   : kind == OP_KERNEL ? kernel_phrase(t, c->function).text
                                                       : operation_kind_names[kind]));
    json_object_set_new(entry, "site", describe_site(l->a->m, "work", index));
}

/* The waiter is the stream of `later`, or the host. */
static void list_wait(lister *l, uint32_t listed_under, const char *kind, uint32_t later,
                      uint32_t earlier)
{
    const model *m = l->a->m;
    uint32_t other = m->t->calls.items[earlier].stream;
    uint64_t key = hash_mix(hash_mix(m->sites.of_call[later], m->sites.of_call[earlier]), other);
    json_t *entry = count_entry(l, listed_under, "waits", hash_text(key, kind));
    if (entry)
        json_object_update_new(
            entry, json_pack("{s:s, s:o, s:o, s:o}", "kind", kind, "stream", stream_id(m->t, other),
                             "site", describe_site(m, "wait", later), "source",
                             earlier ? describe_site(m, "source", earlier) : json_null()));
}

static void list_call(lister *l, uint32_t index)
{
    const model *m = l->a->m;
    const graph *g = &m->graph;
    const call *c = &m->t->calls.items[index];
    if (issues_work(c))
        list_work(l, index);
    if (m->calls[index].hold == HOLD_SYNC && c->kind != CALL_DEVICE_SYNC && g->wait_node[index]) {
        uint32_t awaited = g->nodes.items[g->wait_node[index]].call;
        list_wait(l, m->t->calls.items[awaited].stream, "host", index, c->event ? awaited : 0);
    }
    uint32_t first = c->op_count > 1 ? g->node_of_op[c->first_op] - 1 : g->work_node[index];
    bool bound = false;
    EACH_EDGE (e, g, first) {
        bound |= e->kind == EDGE_EVENT;
        if (e->kind == EDGE_EVENT || e->kind == EDGE_LEGACY || e->kind == EDGE_VALUE)
            list_wait(l, c->stream,
                      e->kind == EDGE_EVENT   ? "event"
                      : e->kind == EDGE_VALUE ? "value"
                                              : "legacy-fence",
                      index, g->nodes.items[e->source].call);
    }
    if (first && c->kind == CALL_STREAM_WAIT_EVENT && !bound)
        list_wait(l, c->stream, "unrecorded-event", index, 0);
}

static json_t *describe_stream(const analysis *a, uint32_t index)
{
    const stream *s = &a->t->streams.items[index];
    const stream_usage *used = &a->usage.streams[index];
    uint32_t on = device_of_stream(a->t, index);
    bool timed = a->m->judged_ops;
    return json_pack("{s:o, s:o, s:s, s:i, s:o, s:o, s:o, s:o, s:o, s:o, s:[], s:[]}", "stream",
                     stream_id(a->t, index), "device",
                     on ? json_integer(a->t->devices.items[on].ordinal) : json_null(), "kind",
                     stream_kind_names[s->kind], "priority", s->priority, "creator",
                     s->created_by ? describe_site(a->m, "stream-creation", s->created_by)
                                   : json_null(),
                     "kernels", timed ? json_integer((json_int_t)used->kernels) : json_null(),
                     "copies", timed ? json_integer((json_int_t)used->copies) : json_null(),
                     "busy_ns", time_value(timed ? used->busy : NO_TIME), "overlapped_ns",
                     time_value(timed ? used->overlapped : NO_TIME), "released_by",
                     edge_counts_value(used->released_by), "work", "waits");
}

json_t *describe_streams(const analysis *a)
{
    const trace *t = a->t;
    lister l = {.a = a,
                .described = NEW_ARRAY(json_t *, t->streams.count),
                .most_per_list = MAX(FEWEST_PER_LIST, MOST_ENTRIES / MAX(1, a->m->working_streams)),
                .unlisted = NEW_ARRAY(uint64_t, t->streams.count)};
    for (uint32_t index = 0; index < t->streams.count; index++)
        l.described[index] = describe_stream(a, index);
    EACH_ROW (index, t->calls)
        if (!(t->calls.items[index].flags & CALL_LEFT_OUT))
            list_call(&l, index);
    json_t *streams = json_array();
    for (uint32_t index = 0; index < t->streams.count; index++) {
        json_t *described = l.described[index];
        json_object_set_new(described, "unlisted", json_integer((json_int_t)l.unlisted[index]));
        if (a->usage.streams[index].busy || json_array_size(json_object_get(described, "work")) ||
            json_array_size(json_object_get(described, "waits")))
            json_array_append(streams, described);
        json_decref(described);
    }
    map_free(&l.entries);
    free(l.described);
    free(l.unlisted);
    return streams;
}
