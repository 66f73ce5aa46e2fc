#include "writer/operations.h"

#include "common/vocabulary.h"
#include "writer/clock.h"

enum { MAX_UNMATCHED = 1 << 16 };

/* CUPTI converts the GPU's clock, which can put a sound time a little outside the run. */
#define CLOCK_SLACK_NS (60 * SECOND)

static void read_clock(operation_table *operations)
{
    operations->latest_plausible_ns = now_ns(CLOCK_REALTIME) + CLOCK_SLACK_NS;
}

void operations_open(operation_table *operations, database *db)
{
    operations->operation_rows = batch_new(db, "operation_log", 12);
    operations->shape_rows = batch_new(db, "shapes", 11);
    operations->overhead_rows = batch_new(db, "overheads", 5);
    batch_store_as_name(operations->overhead_rows, 1, overhead_kind_names);
}

void operations_free(operation_table *operations)
{
    map_free(&operations->shapes);
    free(operations->unmatched.items);
}

static bool times_are_possible(operation_table *operations, int64_t start, int64_t end)
{
    if (end > operations->latest_plausible_ns)
        read_clock(operations);
    return start > 0 && start <= end && end <= operations->latest_plausible_ns &&
           elapsed_ns(operations->origin_ns, start) > -CLOCK_SLACK_NS;
}

static int64_t shape_of(operation_table *operations, const operation_record *record)
{
    if (record->kind != OP_KERNEL)
        return 0;
    int64_t row[] = {0,
                     nonzero(functions_find(operations->functions, record->function)),
                     record->grid[0],
                     record->grid[1],
                     record->grid[2],
                     record->block[0],
                     record->block[1],
                     record->block[2],
                     record->registers,
                     record->shared_bytes,
                     record->local_bytes};
    uint64_t key = 0;
    for (size_t i = 1; i < COUNT_OF(row); i++)
        key = hash_mix(key, row[i]);
    row[0] = (int64_t)map_get(&operations->shapes, key);
    if (!row[0]) {
        row[0] = (int64_t)operations->shapes.count + 1;
        map_put(&operations->shapes, key, row[0]);
        batch_add(operations->shape_rows, row);
    }
    return row[0];
}

static uint32_t stream_of(operation_table *operations, const operation_record *record,
                          const correlated_call *call)
{
    uint32_t id = call ? call->stream : 0;
    if (id) {
        /* Graphs and peer copies may run in streams of the driver's own. */
        if (record->cupti_stream && !call->is_graph_launch && !record->graph_node &&
            record->kind != OP_PEER_COPY)
            streams_learn_cupti_id(operations->streams, id, record->device, record->cupti_stream);
        return id;
    }
    id = streams_find_cupti_id(operations->streams, record->device, record->cupti_stream);
    if (!id) {
        uint32_t context = contexts_find(operations->contexts, 0, record->device, 0);
        id = streams_add_unknown(operations->streams, context);
        streams_learn_cupti_id(operations->streams, id, record->device, record->cupti_stream);
    }
    return id;
}

/* Work without a call is most likely that of a skipped one, once there have been any. */
static bool none_was_skipped(const window_table *windows, int64_t start_ns)
{
    return windows->whole_until_ns == INT64_MAX ||
           (start_ns > 0 && start_ns < windows->whole_until_ns);
}

static void write_operation(operation_table *operations, const operation_record *record,
                            correlated_call *call)
{
    if (call && !call->is_graph_launch)
        call->awaits_work = false;
    if (call ? call->is_outside : !none_was_skipped(operations->windows, record->start_ns))
        return;
    if (operations->has_no_room) {
        operations->lost++;
        return;
    }
    operations->count++;
    int64_t shape = shape_of(operations, record);
    bool timed = times_are_possible(operations, record->start_ns, record->end_ns);
    operations->lost += !timed;
    bool moves_bytes = record->kind != OP_KERNEL && record->kind != OP_HOST_FUNCTION;
    bool is_copy = moves_bytes && record->kind != OP_MEMSET;
    batch_add(
        operations->operation_rows,
        (int64_t[]){NO_VALUE, call ? (int64_t)call->call : NO_VALUE, record->kind,
                    stream_of(operations, record, call),
                    timed ? elapsed_ns(operations->origin_ns, record->start_ns) : NO_VALUE,
                    timed ? record->end_ns - record->start_ns : NO_VALUE,
                    nonnegative(record->channel), nonzero(shape),
                    moves_bytes ? (int64_t)record->bytes : NO_VALUE,
                    is_copy ? record->source_memory : NO_VALUE,
                    is_copy ? record->destination_memory : nonzero(record->destination_memory),
                    nonzero(record->graph_node)});
}

static void write_overhead(operation_table *operations, const overhead_record *record,
                           const correlated_call *call)
{
    if (operations->has_no_room ||
        (call ? call->is_outside : !windows_hold(operations->windows, record->start_ns)))
        return;
    batch_add(operations->overhead_rows,
              (int64_t[]){NO_VALUE, record->kind, call ? (int64_t)call->call : NO_VALUE,
                          elapsed_ns(operations->origin_ns, record->start_ns),
                          record->end_ns - record->start_ns});
}

void operations_add(operation_table *operations, const operation_record *record, int64_t last_call)
{
    correlated_call *call = correlations_find(operations->correlations, record->correlation);
    if (call || operations->unmatched.count >= MAX_UNMATCHED)
        write_operation(operations, record, call);
    else
        PUSH(operations->unmatched,
             (unmatched_record){.last_call = last_call, .operation = *record});
}

void operations_add_overhead(operation_table *operations, const overhead_record *record,
                             int64_t last_call)
{
    if (!times_are_possible(operations, record->start_ns, record->end_ns))
        return;
    const correlated_call *call = correlations_find(operations->correlations, record->correlation);
    if (call || !record->correlation || operations->unmatched.count >= MAX_UNMATCHED)
        write_overhead(operations, record, call);
    else
        PUSH(operations->unmatched,
             (unmatched_record){.last_call = last_call, .is_overhead = true, .overhead = *record});
}

void operations_settle(operation_table *operations, int64_t oldest_open)
{
    size_t kept = 0;
    EACH (it, operations->unmatched) {
        uint32_t id = it->is_overhead ? it->overhead.correlation : it->operation.correlation;
        correlated_call *call = correlations_find(operations->correlations, id);
        if (id && !call && oldest_open <= it->last_call)
            operations->unmatched.items[kept++] = *it;
        else if (it->is_overhead)
            write_overhead(operations, &it->overhead, call);
        else
            write_operation(operations, &it->operation, call);
    }
    operations->unmatched.count = kept;
}
