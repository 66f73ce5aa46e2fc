#include "writer/streams.h"

#include "common/vocabulary.h"
#include "writer/pointer_map.h"

enum { FLAG_NON_BLOCKING = 1 };

void streams_open(stream_table *streams, database *db)
{
    *streams = (stream_table){.rows = batch_new(db, "streams", 8)};
    batch_store_as_name(streams->rows, 1, stream_kind_names);
}

void streams_free(stream_table *streams)
{
    free(streams->all.items);
    map_free(&streams->by_handle);
    map_free(&streams->defaults);
    map_free(&streams->by_cupti_id);
    map_free_with(&streams->descriptions, free);
    map_free(&streams->captures);
}

static stream *stream_at(const stream_table *streams, uint32_t id)
{
    return &streams->all.items[id - 1];
}

static void write_stream(stream_table *streams, uint32_t id)
{
    const stream *it = stream_at(streams, id);
    batch_add(streams->rows,
              (int64_t[]){id, it->kind, it->kind == STREAM_UNKNOWN ? NO_VALUE : it->priority,
                          nonzero(it->context), nonzero(it->handle), nonzero(it->cupti_id),
                          nonzero(it->created_by), nonzero(it->destroyed_by)});
}

static uint32_t add(stream_table *streams, stream new_stream)
{
    PUSH(streams->all, new_stream);
    uint32_t id = (uint32_t)streams->all.count;
    write_stream(streams, id);
    return id;
}

static stream_kind kind_by_flags(uint64_t flags)
{
    return flags & FLAG_NON_BLOCKING ? STREAM_NON_BLOCKING : STREAM_BLOCKING;
}

static void forget_description(stream_table *streams, uint64_t handle)
{
    free(map_get_pointer(&streams->descriptions, handle));
    map_remove(&streams->descriptions, handle);
}

bool is_default_stream(uint64_t handle)
{
    return handle == STREAM_HANDLE_LEGACY || handle == STREAM_HANDLE_PER_THREAD;
}

static uint32_t find_default(stream_table *streams, uint64_t handle, uint32_t context,
                             uint32_t thread)
{
    bool legacy = handle == STREAM_HANDLE_LEGACY;
    uint64_t key = (uint64_t)context << 32 | (legacy ? 0 : thread);
    uint32_t id = (uint32_t)map_get(&streams->defaults, key);
    if (!id) {
        id = add(streams, (stream){.kind = legacy ? STREAM_LEGACY : STREAM_PER_THREAD,
                                   .context = context,
                                   .handle = handle});
        map_put(&streams->defaults, key, id);
    }
    return id;
}

uint32_t streams_find(stream_table *streams, uint64_t handle, uint32_t context, uint32_t thread)
{
    if (!handle)
        return 0;
    if (is_default_stream(handle))
        return find_default(streams, handle, context, thread);
    uint32_t id = (uint32_t)map_get(&streams->by_handle, handle);
    if (!id) {
        const stream *described = map_get_pointer(&streams->descriptions, handle);
        stream found = described ? *described : (stream){.handle = handle};
        found.context = context;
        id = add(streams, found);
        map_put(&streams->by_handle, handle, id);
        forget_description(streams, handle);
    } else if (context && !stream_at(streams, id)->context) {
        stream_at(streams, id)->context = context;
        write_stream(streams, id);
    }
    return id;
}

stream_kind streams_kind(const stream_table *streams, uint32_t id)
{
    return id ? stream_at(streams, id)->kind : STREAM_UNKNOWN;
}

/* The row waits for the first use, since the creating call may yet return. */
void streams_describe(stream_table *streams, const stream_record *record)
{
    uint32_t id = (uint32_t)map_get(&streams->by_handle, record->handle);
    if (id && record->is_change) {
        stream_at(streams, id)->priority = record->priority;
        write_stream(streams, id);
    }
    if (record->is_change || streams_kind(streams, id) != STREAM_UNKNOWN)
        return;
    stream *described = id ? stream_at(streams, id) : NEW_ARRAY(stream, 1);
    described->handle = record->handle;
    described->kind = kind_by_flags(record->flags);
    described->priority = record->priority;
    if (id) {
        write_stream(streams, id);
    } else {
        forget_description(streams, record->handle);
        map_put_pointer(&streams->descriptions, record->handle, described);
    }
}

uint32_t streams_create(stream_table *streams, uint64_t handle, uint64_t flags, int32_t priority,
                        uint32_t context, int64_t call)
{
    uint32_t id = add(streams, (stream){.kind = kind_by_flags(flags),
                                        .priority = priority,
                                        .context = context,
                                        .handle = handle,
                                        .created_by = call});
    map_put(&streams->by_handle, handle, id);
    forget_description(streams, handle);
    return id;
}

void streams_destroy(stream_table *streams, uint32_t id, int64_t call)
{
    stream *it = stream_at(streams, id);
    it->destroyed_by = call;
    write_stream(streams, id);
    capture_end(streams, id);
    /* Another thread may have been given the handle before this call returned. */
    if (map_get(&streams->by_handle, it->handle) == id)
        map_remove(&streams->by_handle, it->handle);
}

void streams_end_context(stream_table *streams, uint32_t context, int64_t call)
{
    for (uint32_t id = 1; id <= streams->all.count; id++)
        if (stream_at(streams, id)->context == context && !stream_at(streams, id)->destroyed_by)
            streams_destroy(streams, id, call);
}

static uint64_t cupti_key(int32_t device, uint32_t cupti_id)
{
    return (uint64_t)(uint32_t)device << 32 | cupti_id;
}

void streams_learn_cupti_id(stream_table *streams, uint32_t id, int32_t device, uint32_t cupti_id)
{
    stream *it = stream_at(streams, id);
    if (it->cupti_id)
        return;
    it->cupti_id = cupti_id;
    map_put(&streams->by_cupti_id, cupti_key(device, cupti_id), id);
    write_stream(streams, id);
}

uint32_t streams_find_cupti_id(const stream_table *streams, int32_t device, uint32_t cupti_id)
{
    return (uint32_t)map_get(&streams->by_cupti_id, cupti_key(device, cupti_id));
}

uint32_t streams_add_unknown(stream_table *streams, uint32_t context)
{
    return add(streams, (stream){.context = context});
}

void capture_begin(stream_table *streams, uint32_t origin, int64_t call)
{
    map_put(&streams->captures, call, origin);
    capture_join(streams, origin, call);
}

void capture_join(stream_table *streams, uint32_t id, int64_t capture)
{
    stream_at(streams, id)->capture = capture;
}

void capture_end(stream_table *streams, uint32_t origin)
{
    int64_t capture = stream_at(streams, origin)->capture;
    if (map_get(&streams->captures, capture) == origin)
        map_remove(&streams->captures, capture);
}

bool capture_is_open(const stream_table *streams, int64_t capture)
{
    return map_get(&streams->captures, capture) != 0;
}

int64_t capture_of(const stream_table *streams, uint32_t id)
{
    int64_t capture = id ? stream_at(streams, id)->capture : 0;
    return capture_is_open(streams, capture) ? capture : 0;
}
