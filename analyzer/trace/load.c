/* Reads a trace's tables into memory. A reference to a row that is not there becomes "none": in a
 * trace that is still being written, a call can be committed before its stack. */
#include "trace/loader.h"

#include "common/vocabulary.h"
#include "trace/load.h"
#include "trace/rows.h"

#include <string.h>

enum {
    /* No query below has more. */
    MOST_COLUMNS = 16,
    /* Counts and sizes are capped far above any GPU's, so that arithmetic on them is safe. */
    LARGEST_COUNT = 1 << 24
};

/* The record of a copy from host to host includes its wait for the stream. No host copies slower
 * than 1 GB/s, so any time beyond that was waiting. */
enum { SLOWEST_BYTES_PER_NS = 1 };

static int64_t number(const loader *l, int column)
{
    return sqlite3_value_int64(l->row[column]);
}

static int limited(const loader *l, int column)
{
    int64_t value = number(l, column);
    return (int)MAX(0, MIN(value, LARGEST_COUNT));
}

static bool is_null(const loader *l, int column)
{
    return is_null_value(l->row[column]);
}

static const char *text(const loader *l, int column)
{
    return (const char *)sqlite3_value_text(l->row[column]);
}

static char *copy_text(const loader *l, int column)
{
    const char *whole = text(l, column);
    return whole ? copy_up_to(whole, NAME_LIMIT) : NULL;
}

static void check_limit(loader *l, size_t count, int limit, const char *whole, const char *parts)
{
    if (count > (size_t)limit && !l->excess)
        l->excess =
            format_string("%s has more than the %d %s that cuwhy reads", whole, limit, parts);
}

static uint32_t reference(const loader *l, id_space space, int column)
{
    int64_t id = number(l, column);
    if (id > 0 && id <= l->dense[space])
        return (uint32_t)id;
    const map *others = &l->indexes[space];
    return others->count && (id || !is_null(l, column)) ? (uint32_t)map_get(others, (uint64_t)id)
                                                        : 0;
}

static void define(loader *l, id_space space, size_t index)
{
    int64_t id = number(l, 0);
    if (id == (int64_t)index && id == l->dense[space] + 1)
        l->dense[space] = id;
    else
        map_put(&l->indexes[space], (uint64_t)id, index);
}

static int by_value(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static uint32_t call_with_id(const loader *l, int64_t id)
{
    const int64_t *ids = l->call_ids.items;
    if (id > 0 && (size_t)id < l->call_ids.count && ids[id] == id)
        return (uint32_t)id;
    const int64_t *found = bsearch(&id, ids + 1, l->call_ids.count - 1, sizeof id, by_value);
    return found ? (uint32_t)(found - ids) : 0;
}

static uint32_t call_reference(const loader *l, int column)
{
    return call_with_id(l, number(l, column));
}

static void read_interval(loader *l, int column, nanos *start, nanos *end)
{
    nanos from = number(l, column);
    nanos duration = number(l, column + 1);
    l->too_long |= is_past_time_limit(from, duration);
    l->impossible |= l->too_long || duration < 0;
    *start = l->impossible ? 0 : from;
    *end = l->impossible ? 0 : from + duration;
}

static uint8_t memory_code(const loader *l, int column)
{
    int code = limited(l, column);
    return code < MEMORY_KIND_COUNT ? (uint8_t)code : MEMORY_UNKNOWN;
}

static void read_meta(loader *l)
{
    trace *t = l->t;
    const struct {
        const char *key;
        int64_t *number;
        char **text;
    } fields[] = {{"pid", &t->pid, NULL},
                  {"origin_ns", &t->origin_ns, NULL},
                  {"end_ns", &t->end_ns, NULL},
                  {"rank", &t->rank, NULL},
                  {"host", NULL, &t->host},
                  {"unsupported_rules", NULL, &t->unsupported_rules},
                  {"python_frames", NULL, &t->python},
                  {"dropped_calls", &t->dropped_calls, NULL},
                  {"dropped_gpu_records", &t->dropped_gpu_records, NULL},
                  {"samples", NULL, &t->sampling},
                  {"native_samples", NULL, &t->native_sampling},
                  {"managed_records", NULL, &t->managed_records},
                  {"driver_version", &t->driver_version, NULL},
                  {"malloc_kernel", NULL, &t->malloc_kernel},
                  {"host_function_call", &t->host_function_call, NULL},
                  {"host_function_since_ns", &t->host_function_since, NULL},
                  {"watch_host", NULL, &t->watch_host},
                  {"cpus", &t->cpus, NULL},
                  {"program", NULL, &t->program},
                  {"state", NULL, &t->state},
                  {"source", NULL, &t->source},
                  {"cupti", NULL, &t->cupti},
                  {"cupti_detail", NULL, &t->cupti_detail}};
    for (size_t i = 0; text(l, 0) && i < UNWATCHED_REASON_COUNT; i++)
        if (!strcmp(text(l, 0), unwatched_reason_names[i]))
            t->unwatched[i] = MAX(0, number(l, 1));
    for (size_t i = 0; text(l, 0) && i < COUNT_OF(fields); i++) {
        if (strcmp(text(l, 0), fields[i].key) != 0)
            continue;
        if (fields[i].number)
            *fields[i].number = MAX(0, MIN(number(l, 1), INT64_MAX / 2));
        else if (fields[i].text && !*fields[i].text)
            *fields[i].text = copy_text(l, 1);
    }
}

static void read_environment(loader *l)
{
    if (text(l, 0) && !strcmp(text(l, 0), "CUDA_LAUNCH_BLOCKING"))
        l->t->launch_blocking = number(l, 1) != 0;
    if (text(l, 0) && !strcmp(text(l, 0), "CUDA_DEVICE_MAX_CONNECTIONS"))
        l->t->hardware_queues = limited(l, 1);
    if (text(l, 0) && !strcmp(text(l, 0), "CUDA_MODULE_LOADING"))
        l->t->loads_eagerly = text(l, 1) && !strcasecmp(text(l, 1), "EAGER");
    l->t->may_use_mps |= text(l, 0) && !strncmp(text(l, 0), "CUDA_MPS_", strlen("CUDA_MPS_"));
}

static void read_device(loader *l)
{
    define(l, DEVICES, l->t->devices.count);
    PUSH(l->t->devices, (device){number(l, 0), copy_text(l, 1), copy_text(l, 10), limited(l, 2),
                                 limited(l, 3), limited(l, 4), limited(l, 5), limited(l, 6),
                                 limited(l, 7), limited(l, 8), number(l, 9)});
}

static void read_context(loader *l)
{
    define(l, CONTEXTS, l->t->contexts.count);
    PUSH(l->t->contexts, reference(l, DEVICES, 1));
}

static void read_thread(loader *l)
{
    define(l, THREADS, l->t->threads.count);
    PUSH(l->t->threads, number(l, 1));
}

static void read_api(loader *l)
{
    define(l, APIS, l->t->apis.count);
    PUSH(l->t->apis, (api){text(l, 1) ? copy_text(l, 1) : copy_string("?"),
                           code_of_name(call_kind_names, CALL_KIND_COUNT, text(l, 2))});
}

static void read_stream(loader *l)
{
    define(l, STREAMS, l->t->streams.count);
    PUSH(l->t->streams,
         (stream){.id = number(l, 0),
                  .kind = code_of_name(stream_kind_names, STREAM_KIND_COUNT, text(l, 1)),
                  .priority = (int)number(l, 2),
                  .context = reference(l, CONTEXTS, 3)});
}

static void read_stream_creator(loader *l)
{
    l->t->streams.items[reference(l, STREAMS, 0)].created_by = call_reference(l, 1);
}

/* An event whose creation was not seen may have come from another process. */
static void read_event(loader *l)
{
    define(l, EVENTS, l->t->events.count);
    PUSH(l->t->events, number(l, 2) ? (uint32_t)number(l, 1) : EVENT_INTERPROCESS);
}

static void read_allocation(loader *l)
{
    define(l, ALLOCATIONS, l->t->allocations.count);
    PUSH(l->t->allocations, (allocation){.address = (uint64_t)number(l, 1),
                                         .bytes = (uint64_t)number(l, 2),
                                         .memory = memory_code(l, 3)});
}

static void read_allocation_lifetime(loader *l)
{
    allocation *item = &l->t->allocations.items[reference(l, ALLOCATIONS, 0)];
    item->created_by = call_reference(l, 1);
    item->freed_by = call_reference(l, 2);
}

static void read_access(loader *l)
{
    trace *t = l->t;
    if (reference(l, ACCESS_SETS, 0) + 1 != t->access_sets.count || t->access_sets.count == 1) {
        define(l, ACCESS_SETS, t->access_sets.count);
        PUSH(t->access_sets, (index_range){(uint32_t)t->accesses.count, 0});
    }
    check_limit(l, ++LAST(t->access_sets).count, ACCESS_LIMIT, "a call", "ranges of memory");
    uint64_t rows = (uint64_t)number(l, 6);
    PUSH(t->accesses,
         (memory_access){
             .mode = (uint8_t)code_of_name(access_mode_names, ACCESS_MODE_COUNT, text(l, 1)),
             .memory = memory_code(l, 2),
             .allocation = reference(l, ALLOCATIONS, 3),
             .address = (uint64_t)number(l, 4),
             .bytes = (uint64_t)number(l, 5) + (rows ? rows - 1 : 0) * (uint64_t)number(l, 7),
             .pitch = rows > 1 ? (uint64_t)number(l, 7) : 0,
             .row_bytes = rows > 1 ? (uint64_t)number(l, 5) : 0,
             .inside_struct = number(l, 9) != 0,
             .word = (uint16_t)MIN(limited(l, 9) / 8, UINT16_MAX),
             .parameter = (uint32_t)limited(l, 8)});
}

static void read_module(loader *l)
{
    define(l, MODULES, l->t->modules.count);
    PUSH(l->t->modules, copy_text(l, 1));
    PUSH(l->t->build_ids, copy_text(l, 2));
}

static void read_frame(loader *l)
{
    define(l, FRAMES, l->t->frames.count);
    uint32_t module = reference(l, MODULES, 3);
    PUSH(l->t->frames,
         (frame){copy_text(l, 1), copy_text(l, 2), l->t->modules.items[module], number(l, 4),
                 limited(l, 5), number(l, 6) != 0, l->t->build_ids.items[module]});
}

static void read_stack(loader *l)
{
    /* The caller is looked up first, so the tree can hold no cycle. */
    stack_node node = {reference(l, STACKS, 1), reference(l, FRAMES, 2)};
    define(l, STACKS, l->t->stacks.count);
    PUSH(l->t->stacks, node);
    uint32_t depth = l->stack_depths.items[node.caller] + 1;
    PUSH(l->stack_depths, depth);
    check_limit(l, depth, STACK_DEPTH_LIMIT, "a stack", "frames");
}

static void read_function(loader *l)
{
    define(l, FUNCTIONS, l->t->functions.count);
    PUSH(l->t->functions, (kernel_function){.name = copy_text(l, 1),
                                            .symbol = copy_text(l, 3),
                                            .device_runtime = limited(l, 2)});
}

static void read_parameter_uses(loader *l)
{
    uint32_t index = reference(l, FUNCTIONS, 0);
    if (index && !l->t->functions.items[index].uses)
        l->t->functions.items[index].uses = copy_text(l, 1);
}

static void read_shape(loader *l)
{
    define(l, SHAPES, l->t->shapes.count);
    PUSH(l->t->shapes, (kernel_shape){(uint64_t)MAX(0, number(l, 2)), reference(l, FUNCTIONS, 1),
                                      (uint32_t)limited(l, 3), (uint32_t)limited(l, 4),
                                      (uint32_t)limited(l, 5), (uint32_t)limited(l, 6)});
}

static void read_call(loader *l)
{
    call c = {.thread = reference(l, THREADS, 1),
              .api = reference(l, APIS, 2),
              .result = (int32_t)number(l, 6),
              .flags = (uint16_t)(number(l, 7) & (CALL_LEFT_OUT - 1)),
              .context = reference(l, CONTEXTS, 8),
              .stream = reference(l, STREAMS, 9),
              .stack = reference(l, STACKS, 10),
              .function = reference(l, FUNCTIONS, 11),
              .access_set = reference(l, ACCESS_SETS, 12),
              .event = reference(l, EVENTS, 13),
              .value = (uint32_t)number(l, 14),
              .returned = !is_null(l, 4)};
    if (c.flags & CALL_SECOND_EVENT)
        c.value = reference(l, EVENTS, 14);
    read_interval(l, 3, &c.start, &c.end);
    nanos tracer_ns = number(l, 5);
    c.tracer_ns = (uint32_t)MAX(0, MIN(tracer_ns, MIN(c.end - c.start, UINT32_MAX)));
    c.kind = (uint8_t)l->t->apis.items[c.api].kind;
    if (c.stream && l->t->streams.items[c.stream].context)
        c.context = l->t->streams.items[c.stream].context;
    l->impossible |= !c.api;
    PUSH(l->call_ids, number(l, 0));
    PUSH(l->t->calls, c);
}

static void read_graph_node(loader *l)
{
    define(l, GRAPH_NODES, l->t->graph_nodes.count);
    PUSH(l->t->graph_nodes, (graph_node){.call = call_reference(l, 1)});
}

static void read_graph_original(loader *l)
{
    l->t->graph_nodes.items[reference(l, GRAPH_NODES, 0)].original = reference(l, GRAPH_NODES, 1);
}

static void read_graph_edge(loader *l)
{
    uint32_t target = reference(l, GRAPH_NODES, 0);
    index_range *sources = &l->t->graph_nodes.items[target].sources;
    if (!target)
        return;
    if (!sources->count)
        sources->first = (uint32_t)l->t->graph_sources.count;
    sources->count++;
    PUSH(l->t->graph_sources, reference(l, GRAPH_NODES, 1));
}

static void read_operation(loader *l)
{
    trace *t = l->t;
    int64_t kind = number(l, 1);
    if (kind < 0 || kind >= OP_KIND_COUNT)
        return;
    t->kernel_count += kind == OP_KERNEL;
    t->copy_count += is_copy(kind) && kind != OP_HOST_COPY;
    if (is_null(l, 3) || is_null(l, 4))
        return;
    operation op = {.call = call_reference(l, 0),
                    .kind = (uint8_t)kind,
                    .stream = reference(l, STREAMS, 2),
                    .channel = is_null(l, 5) ? -1 : (int32_t)(number(l, 5) & INT32_MAX),
                    .graph_node = reference(l, GRAPH_NODES, 10)};
    if (kind == OP_KERNEL) {
        op.shape = reference(l, SHAPES, 6);
    } else {
        op.bytes = (uint64_t)MAX(0, MIN(number(l, 7), TIME_LIMIT));
        op.host_memory = memory_code(l, kind == OP_UPLOAD ? 8 : 9);
    }
    read_interval(l, 3, &op.start, &op.end);
    if (kind == OP_HOST_COPY)
        op.start = MAX(op.start, op.end - MICROSECONDS(1) - (nanos)op.bytes / SLOWEST_BYTES_PER_NS);
    PUSH(t->ops, op);
}

static void read_overhead(loader *l)
{
    overhead item = {.kind = code_of_name(overhead_kind_names, OVERHEAD_KIND_COUNT, text(l, 0)),
                     .call = call_reference(l, 1)};
    read_interval(l, 2, &item.start, &item.end);
    PUSH(l->t->overheads, item);
}

static time_span read_open_span(loader *l, int column)
{
    time_span span;
    read_interval(l, column, &span.start, &span.end);
    span.end = is_null(l, column + 1) ? TIME_LIMIT : span.end;
    return span;
}

static void read_window(loader *l)
{
    PUSH(l->t->windows, read_open_span(l, 0));
    free(l->t->window_ended_by);
    l->t->window_ended_by = copy_text(l, 2);
}

static void read_range(loader *l)
{
    uint64_t key = hash_text(0, text(l, 0));
    if (!map_get(&l->indexes[RANGE_NAMES], key)) {
        map_put(&l->indexes[RANGE_NAMES], key, l->t->range_names.count);
        PUSH(l->t->range_names, text(l, 0) ? copy_text(l, 0) : copy_string(""));
    }
    time_span span = read_open_span(l, 2);
    PUSH(l->t->ranges,
         (nvtx_range){span.start, span.end, (uint32_t)map_get(&l->indexes[RANGE_NAMES], key),
                      reference(l, THREADS, 1), 0});
}

static void read_sample(loader *l)
{
    time_span moment;
    read_interval(l, 0, &moment.start, &moment.end);
    PUSH(l->t->samples, (host_sample){moment.start, reference(l, THREADS, 2),
                                      reference(l, STACKS, 3), number(l, 4) != 0});
}

static void read_observation(loader *l)
{
    observation item = {
        .kind = code_of_name(observation_kind_names, OBSERVATION_KIND_COUNT, text(l, 0)),
        .subject = number(l, 3),
        .amount = is_null(l, 4) ? -1 : number(l, 4)};
    read_interval(l, 1, &item.start, &item.end);
    l->impossible |= item.amount < -1 || item.amount > TIME_LIMIT;
    PUSH(l->t->observations, item);
}

static void read_host_access(loader *l)
{
    host_access item = {
        .kind = code_of_name(host_access_kind_names, HOST_ACCESS_KIND_COUNT, text(l, 0)),
        .address = (uint64_t)number(l, 3),
        .copy_thread = reference(l, THREADS, 4),
        .copy_start = number(l, 5),
        .tid = number(l, 6),
        .is_first = number(l, 7) != 0,
        .stack = reference(l, STACKS, 8)};
    nanos end;
    read_interval(l, 1, &item.time, &end);
    PUSH(l->t->host_accesses, item);
}

static void read_communicator(loader *l)
{
    define(l, COMMUNICATORS, l->t->communicators.count);
    PUSH(l->t->communicators,
         (communicator){number(l, 1), limited(l, 2), is_null(l, 3) ? -1 : limited(l, 3)});
}

static void read_collective(loader *l)
{
    uint64_t name = hash_text(0, text(l, 0));
    if (!map_get(&l->indexes[COLLECTIVE_NAMES], name)) {
        map_put(&l->indexes[COLLECTIVE_NAMES], name, l->t->collective_names.count);
        PUSH(l->t->collective_names, text(l, 0) ? copy_text(l, 0) : copy_string(""));
    }
    collective item = {.function = (uint32_t)map_get(&l->indexes[COLLECTIVE_NAMES], name),
                       .communicator = reference(l, COMMUNICATORS, 3),
                       .sequence = is_null(l, 4) ? -1 : number(l, 4),
                       .peer = is_null(l, 5) ? -1 : limited(l, 5),
                       .bytes = is_null(l, 6) ? -1 : number(l, 6),
                       .stack = reference(l, STACKS, 7),
                       .call = call_reference(l, 8)};
    nanos end;
    read_interval(l, 1, &item.time, &end);
    l->impossible |= item.sequence < -1 || item.sequence > TIME_LIMIT || item.bytes < -1;
    PUSH(l->t->collectives, item);
}

/* In an order that defines each id before it is referred to. */
static const table_query queries[] = {
    {"meta", "key, value", "1", read_meta},
    {"environment", "name, value", "1", read_environment},
    {"devices",
     "id, name, compute_major, sm_count, threads_per_sm, blocks_per_sm, registers_per_sm, "
     "shared_bytes_per_sm, reserved_shared_bytes, link_bytes_per_s, uuid",
     "id", read_device},
    {"contexts", "id, device", "id", read_context},
    {"threads", "id, tid", "id", read_thread},
    {"apis", "id, name, kind", "id", read_api},
    {"streams", "id, kind, priority, context", "id", read_stream},
    {"events", "id, flags, created_by", "id", read_event},
    {"allocations", "id, address, bytes, memory", "id", read_allocation},
    {"accesses",
     "access_set, mode, memory, allocation, address, bytes, rows, pitch, parameter, "
     "parameter_offset",
     "access_set, position", read_access},
    {"modules", "id, path, build_id", "id", read_module},
    {"frames", "id, function, file, module, offset, line, language = 'python'", "id", read_frame},
    {"stacks", "id, caller, frame", "id", read_stack},
    {"functions", "id, coalesce(name, symbol), device_runtime, symbol", "id", read_function},
    {"parameter_uses", "function, uses", "function", read_parameter_uses},
    {"shapes",
     "id, function, grid_x * grid_y * grid_z, block_x * block_y * block_z, registers, "
     "shared_bytes, local_bytes",
     "id", read_shape},
    {"call_log",
     "id, thread, api, start_ns, duration_ns, tracer_ns, result, flags, context, stream, stack, "
     "function, access_set, event, value",
     "id", read_call},
    {"streams", "id, created_by", "id", read_stream_creator},
    {"allocations", "id, created_by, freed_by", "id", read_allocation_lifetime},
    {"graph_nodes", "id, call", "id", read_graph_node},
    {"graph_nodes", "id, original", "id", read_graph_original},
    {"graph_edges", "target, source", "target, source", read_graph_edge},
    {"operation_log",
     "call, kind, stream, start_ns, duration_ns, channel, shape, bytes, source_memory, "
     "destination_memory, graph_node",
     "id", read_operation},
    {"overheads", "kind, call, start_ns, duration_ns", "id", read_overhead},
    {"windows", "start_ns, end_ns - start_ns, ended_by", "start_ns", read_window},
    {"ranges", "name, thread, start_ns, duration_ns", "id", read_range},
    {"samples", "time_ns, 0, thread, stack, blocked", "id", read_sample},
    {"observations", "kind, start_ns, duration_ns, subject, amount", "id", read_observation},
    {"host_accesses", "kind, time_ns, 0, address, copy_thread, copy_start_ns, tid, is_first, stack",
     "id", read_host_access},
    {"communicators", "id, hash, size, rank", "id", read_communicator},
    {"collectives", "function, time_ns, 0, communicator, sequence, peer, bytes, stack, call", "id",
     read_collective},
};

/* These tables were added after the first release, whose traces lack them. */
static bool is_absent(sqlite3 *database, const table_query *query)
{
    return (query->read == read_parameter_uses || query->read == read_sample ||
            query->read == read_observation || query->read == read_host_access ||
            query->read == read_communicator || query->read == read_collective) &&
           !has_table(database, query->table);
}

static bool is_log(const table_query *query)
{
    return query->read == read_call || query->read == read_operation;
}

static bool grows_with_the_run(const table_query *query)
{
    static const char *const names[] = {"call_log", GROWING_TABLES};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcmp(query->table, names[i]))
            return true;
    return false;
}

/* A table is measured before it is read, since reading too many rows would take minutes and may
 * exhaust the memory. The ids of calls and operations count up from 1, so the highest one gives
 * their number without a scan. */
static char *size_problem(sqlite3 *database, const table_query *query)
{
    int limit = query->read == read_device ? DEVICE_LIMIT
                : is_log(query)            ? LONG_ROW_LIMIT
                                           : ROW_LIMIT;
    char *sql =
        format_string("SELECT %s FROM %s", is_log(query) ? "max(id)" : "count(*)", query->table);
    sqlite3_stmt *count = NULL;
    char *problem = NULL;
    if (sqlite3_prepare_v2(database, sql, -1, &count, NULL) || sqlite3_step(count) != SQLITE_ROW) {
        problem = database_problem(database);
    } else if (sqlite3_column_int64(count, 0) > limit) {
        problem =
            format_string("the table %s has more than the %d rows that cuwhy reads%s", query->table,
                          limit, is_log(query) ? "; record a part of the run with --duration" : "");
    }
    sqlite3_finalize(count);
    free(sql);
    return problem;
}

char *trace_check_sizes(sqlite3 *database, bool is_long)
{
    char *problem = NULL;
    for (const table_query *query = queries; !problem && query < queries + COUNT_OF(queries);
         query++)
        if (!is_absent(database, query) &&
            (!is_long || is_log(query) || !grows_with_the_run(query)))
            problem = size_problem(database, query);
    return problem;
}

static char *select_rows(const table_query *query, bool only_kept)
{
    if (!only_kept || !grows_with_the_run(query))
        return format_string("SELECT %s FROM %s ORDER BY %s", query->columns, query->table,
                             query->order);
    return format_string(
        "SELECT %s FROM %s WHERE %.*s IN (SELECT kept FROM temp.kept_%s) ORDER BY %s",
        query->columns, query->table, (int)strcspn(query->order, ","), query->order, query->table,
        query->order);
}

static char *run_query(loader *l, sqlite3 *database, size_t index, bool only_kept)
{
    const char *table = queries[index].table;
    char *sql = select_rows(&queries[index], only_kept);
    sqlite3_stmt *query = NULL;
    sqlite3_value *values[MOST_COLUMNS];
    int status = sqlite3_prepare_v2(database, sql, -1, &query, NULL);
    free(sql);
    char *problem = status ? database_problem(database) : NULL;
    for (size_t rows = 1; !problem && (status = sqlite3_step(query)) == SQLITE_ROW; rows++) {
        for (int column = sqlite3_column_count(query); column--;)
            values[column] = sqlite3_column_value(query, column);
        l->row = values;
        queries[index].read(l);
        l->row = NULL;
        if (l->impossible)
            problem = format_string(
                "the trace is corrupt (row %zu of %s has an impossible value%s)", rows, table,
                l->too_long ? ": a time past the 14 months that cuwhy reads" : "");
        else if (l->excess)
            problem = copy_string(l->excess);
    }
    if (!problem && status != SQLITE_DONE)
        problem = database_problem(database);
    sqlite3_finalize(query);
    return problem;
}

static bool spend(nanos *left, nanos from, nanos to)
{
    *left -= llabs(to - from);
    return *left >= 0;
}

static bool times_add_up(const trace *t)
{
    nanos left = TOTAL_TIME_LIMIT;
    EACH_ROW (index, t->calls) {
        const call *c = &t->calls.items[index];
        if (!spend(&left, c[-1].start, c->start) || !spend(&left, c->start, c->end))
            return false;
    }
    EACH (op, t->ops)
        if (!spend(&left, op->start, op->end))
            return false;
    EACH (item, t->overheads)
        if (!spend(&left, item->start, item->end))
            return false;
    EACH (item, t->observations)
        if (!spend(&left, item->start, item->end) || !spend(&left, 0, item->amount))
            return false;
    return true;
}

/* Without a path, it reads the kept rows. */
static char *load(trace *t, sqlite3 *database, const char *path)
{
    trace_begin(t);
    loader l = {.t = t};
    char *problem = NULL;
    PUSH(l.call_ids, 0);
    PUSH(l.stack_depths, 0);
    for (size_t i = 0; !problem && i < COUNT_OF(queries); i++) {
        if (is_absent(database, &queries[i]))
            continue;
        bool of_calls = queries[i].read == read_call;
        if (!path || !is_log(&queries[i]) ||
            !read_log_in_parts(&l, database, path, &queries[i], of_calls))
            problem = run_query(&l, database, i, !path);
    }
    t->host_function_call = problem ? 0 : call_with_id(&l, t->host_function_call);
    if (!problem && !times_add_up(t))
        problem = copy_string("the trace is corrupt (its times add up to more than nine years)");
    for (int space = 0; space < ID_SPACES; space++)
        map_free(&l.indexes[space]);
    free(l.call_ids.items);
    free(l.stack_depths.items);
    free(l.excess);
    if (problem)
        trace_free(t);
    else
        trace_finish(t);
    return problem;
}

char *trace_load(trace *t, sqlite3 *database, const char *path)
{
    return load(t, database, path);
}

char *trace_load_kept(trace *t, sqlite3 *database)
{
    return load(t, database, NULL);
}
