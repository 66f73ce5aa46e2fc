#include "writer/recorder.h"

#include "common/vocabulary.h"
#include "cuwhy/settings.h"
#include "writer/clock.h"
#include "writer/devices.h"
#include "writer/record_check.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

enum { BYTES_PER_OPERATION = 40, MARGIN_DIVISOR = 32 };

static const char set_meta[] = "REPLACE INTO meta VALUES (?, ?)";

static void meta_text(database *db, const char *key, const char *value)
{
    database_run(db, set_meta, "tt", key, value);
}

static void meta_number(database *db, const char *key, int64_t value)
{
    database_run(db, set_meta, "ti", key, value);
}

static void write_names(database *db, const char *domain, const char *const *names, int count)
{
    for (int64_t code = 0; code < count; code++)
        database_run(db, "INSERT INTO names VALUES (?, ?, ?)", "tit", domain, code, names[code]);
}

static void write_preamble(database *db, const traced_process *process)
{
    char host[HOST_NAME_MAX + 1] = "";
    meta_text(db, "producer", "cuwhy " PACKAGE_VERSION);
    meta_text(db, "source", "cuwhy");
    meta_text(db, "host", gethostname(host, sizeof host - 1) ? NULL : host);
    meta_text(db, "program", process->program);
    meta_number(db, "pid", process->pid);
    meta_number(db, "parent_pid", process->parent_pid);
    meta_number(db, "origin_ns", process->origin_ns);
    if (process_rank() >= 0)
        meta_number(db, "rank", process_rank());
    write_names(db, "operation", operation_kind_names, OP_KIND_COUNT);
    write_names(db, "memory", memory_kind_names, MEMORY_KIND_COUNT);
}

recorder *recorder_new(database *db, const traced_process *process)
{
    recorder *trace = NEW_ARRAY(recorder, 1);
    trace->db = trace->functions.db = trace->objects.contexts.db = db;
    trace->origin_ns = trace->latest_ns = process->origin_ns;
    trace->ranges = (range_table){.db = db, .origin_ns = process->origin_ns};
    observations_open(&trace->observations, db, process->origin_ns);
    samples_open(&trace->samples, db, process->origin_ns);
    host_accesses_open(&trace->host_accesses, db, process->origin_ns);
    collectives_open(&trace->collectives, db, process->origin_ns);
    windows_open(&trace->windows, db, process->origin_ns);
    streams_open(&trace->objects.streams, db);
    events_open(&trace->objects.events, db);
    allocations_open(&trace->objects.allocations, db);
    correlations_open(&trace->correlations);
    warnings_open(&trace->warnings);
    stacks_open(&trace->stacks, db, &trace->modules);
    trace->calls = (call_log){.db = db,
                              .origin_ns = process->origin_ns,
                              .objects = &trace->objects,
                              .stacks = &trace->stacks,
                              .functions = &trace->functions,
                              .correlations = &trace->correlations,
                              .warnings = &trace->warnings};
    call_log_open(&trace->calls);
    trace->operations = (operation_table){.origin_ns = process->origin_ns,
                                          .contexts = &trace->objects.contexts,
                                          .streams = &trace->objects.streams,
                                          .functions = &trace->functions,
                                          .correlations = &trace->correlations,
                                          .windows = &trace->windows};
    operations_open(&trace->operations, db);
    write_preamble(db, process);
    return trace;
}

void recorder_free(recorder *trace)
{
    samples_free(&trace->samples);
    host_accesses_free(&trace->host_accesses);
    collectives_free(&trace->collectives);
    ranges_free(&trace->ranges);
    operations_free(&trace->operations);
    call_log_free(&trace->calls);
    stacks_free(&trace->stacks);
    modules_free(&trace->modules);
    warnings_free(&trace->warnings);
    correlations_free(&trace->correlations);
    allocations_free(&trace->objects.allocations);
    free(trace->objects.reservations.items);
    free(trace->host_functions.running.items);
    events_free(&trace->objects.events);
    streams_free(&trace->objects.streams);
    free(trace->objects.contexts.live.items);
    functions_free(&trace->functions);
    free(trace);
}

static void add_setting(database *db, const char *sql, const setting_record *record)
{
    if (record->is_number)
        database_run(db, sql, "ti", record->text, MAX(record->number, NO_VALUE + 1));
    else
        database_run(db, sql, "tt", record->text, record->text + strlen(record->text) + 1);
}

static void add_graph_node(recorder *trace, const graph_node_record *record)
{
    database_run(trace->db,
                 "INSERT INTO graph_nodes VALUES (?1, ?2, ?3) ON CONFLICT (id) DO UPDATE "
                 "SET original = coalesce(original, ?2), call = coalesce(call, ?3)",
                 "iii", (int64_t)record->node, nonzero(record->original),
                 nonzero(call_log_captured_call(&trace->calls, record->thread)));
}

static void add_graph_edge(database *db, const graph_edge_record *record)
{
    database_run(db, "INSERT OR IGNORE INTO graph_edges VALUES (?, ?)", "ii",
                 (int64_t)record->target, (int64_t)record->source);
}

static void add_meta(recorder *trace, const setting_record *record)
{
    add_setting(trace->db, set_meta, record);
    if (!record->is_number && !strcmp(record->text, "cupti"))
        trace->expects_gpu_records = !strcmp(record->text + sizeof "cupti", "active");
}

static void add_call(recorder *trace, const enter_record *record)
{
    trace->latest_ns = MAX(trace->latest_ns, record->time_ns);
    trace->unsound_calls += !call_log_enter(&trace->calls, record);
}

static void add_range(recorder *trace, const range_record *record)
{
    trace->latest_ns = MAX(trace->latest_ns, record->time_ns);
    ranges_begin(&trace->ranges, record, call_log_thread_id(&trace->calls, record->thread));
}

static void add_sample(recorder *trace, const sample_record *record)
{
    trace->latest_ns = MAX(trace->latest_ns, record->time_ns);
    samples_add(&trace->samples, record, call_log_thread_id(&trace->calls, record->thread),
                stacks_find(&trace->stacks, record->stack));
}

static void add_host_access(recorder *trace, const host_access_record *record)
{
    uint32_t issuer = call_log_thread_id(&trace->calls, record->issuer);
    host_accesses_add(&trace->host_accesses, record, issuer,
                      stacks_find(&trace->stacks, record->stack));
}

static void add_collective(recorder *trace, const collective_record *record)
{
    trace->latest_ns = MAX(trace->latest_ns, record->time_ns);
    collectives_add(&trace->collectives, record, stacks_find(&trace->stacks, record->stack));
}

static void add_arguments(recorder *trace, const arguments_record *record)
{
    const open_call *call = call_log_arguments(&trace->calls, record);
    if (call && trace->collectives.count && call->api->kind == CALL_LAUNCH &&
        map_get(&trace->functions.of_nccl, (uint64_t)call->function))
        nccl_groups_note_launch(&trace->collectives.groups, record->thread, call->id);
}

static void add_window(recorder *trace, const window_record *record)
{
    nccl_groups_close(&trace->collectives.groups);
    windows_change(&trace->windows, record->change, record->time_ns);
}

static bool completes_earlier_rows(uint32_t type)
{
    return type == RECORD_META || type == RECORD_FUNCTION || type == RECORD_ARGUMENTS ||
           type == RECORD_EXIT || type == RECORD_OPERATION || type == RECORD_OVERHEAD ||
           type == RECORD_RANGE_END;
}

void recorder_add(recorder *trace, const void *record)
{
    uint32_t type = RECORD_TYPE(*(const uint64_t *)record);
    if (!record_is_sound(record)) {
        bool from_gpu = type == RECORD_OPERATION || type == RECORD_OVERHEAD;
        ++*(from_gpu ? &trace->unsound_gpu_records : &trace->unsound_calls);
        return;
    }
    if (trace->is_full && !completes_earlier_rows(type))
        return;
    switch ((record_type)type) {
    case RECORD_PENDING:
        break;
    case RECORD_META:
        add_meta(trace, record);
        break;
    case RECORD_ENVIRONMENT:
        add_setting(trace->db, "REPLACE INTO environment VALUES (?, ?)", record);
        break;
    case RECORD_DEVICE:
        device_write(trace->db, record);
        break;
    case RECORD_THREAD:
        call_log_define_thread(&trace->calls, record);
        break;
    case RECORD_API:
        call_log_define_api(&trace->calls, record);
        break;
    case RECORD_MODULE:
        modules_define(&trace->modules, record);
        break;
    case RECORD_STACK:
        stacks_define(&trace->stacks, record);
        break;
    case RECORD_FUNCTION:
        functions_define(&trace->functions, &trace->modules, record);
        break;
    case RECORD_PARAMETER_USES:
        functions_note_uses(&trace->functions, record);
        break;
    case RECORD_DEVICE_RUNTIME:
        functions_note_device_runtime(&trace->functions, record);
        break;
    case RECORD_STREAM:
        streams_describe(&trace->objects.streams, record);
        break;
    case RECORD_ENTER:
        add_call(trace, record);
        break;
    case RECORD_ARGUMENTS:
        add_arguments(trace, record);
        break;
    case RECORD_EXIT:
        call_log_exit(&trace->calls, record);
        break;
    case RECORD_OPERATION:
        if (!host_functions_note(&trace->host_functions, record))
            operations_add(&trace->operations, record, trace->calls.count);
        break;
    case RECORD_OVERHEAD:
        operations_add_overhead(&trace->operations, record, trace->calls.count);
        break;
    case RECORD_OBSERVATION:
        observations_add(&trace->observations, record);
        break;
    case RECORD_SAMPLE:
        add_sample(trace, record);
        break;
    case RECORD_HOST_ACCESS:
        add_host_access(trace, record);
        break;
    case RECORD_COMMUNICATOR:
        collectives_define_communicator(&trace->collectives, record);
        break;
    case RECORD_COLLECTIVE:
        add_collective(trace, record);
        break;
    case RECORD_GRAPH_NODE:
        add_graph_node(trace, record);
        break;
    case RECORD_GRAPH_EDGE:
        add_graph_edge(trace->db, record);
        break;
    case RECORD_WINDOW:
        add_window(trace, record);
        break;
    case RECORD_RANGE:
        add_range(trace, record);
        break;
    case RECORD_RANGE_END:
        ranges_end(&trace->ranges, record);
        break;
    }
}

bool recorder_keep_within(recorder *trace, int64_t max_bytes)
{
    int64_t bytes = database_bytes(trace->db);
    int64_t due =
        trace->expects_gpu_records ? trace->calls.work_count - trace->operations.count : 0;
    /* One graph launch may yield any number of records. */
    trace->operations.has_no_room =
        trace->is_full && bytes > max_bytes + max_bytes / MARGIN_DIVISOR;
    if (trace->is_full || bytes + MAX(due, 0) * BYTES_PER_OPERATION < max_bytes)
        return false;
    trace->is_full = true;
    windows_change(&trace->windows, WINDOW_ENDS_BY_MAX_SIZE,
                   MIN(trace->latest_ns, INT64_MAX - 2) + 1);
    return true;
}

bool recorder_catch_up(recorder *trace)
{
    bool resolved = stacks_write_resolved(&trace->stacks);
    resolved &= samples_write_resolved(&trace->samples);
    resolved &= host_accesses_write_resolved(&trace->host_accesses);
    resolved &= collectives_fill_stacks(&trace->collectives);
    warnings_print_resolved(&trace->warnings);
    return call_log_fill_stacks(&trace->calls) && resolved;
}

bool recorder_commit(recorder *trace, const run_status *status, bool last)
{
    int64_t oldest_open = call_log_write_open(&trace->calls);
    operations_settle(&trace->operations, last ? INT64_MAX : oldest_open);
    host_functions_write(&trace->host_functions, trace->db, &trace->correlations, trace->origin_ns);
    if (last)
        nccl_groups_close(&trace->collectives.groups);
    ranges_write_open(&trace->ranges);
    meta_text(trace->db, "state", status->state);
    meta_number(trace->db, "end_ns", elapsed_ns(trace->origin_ns, status->alive_ns));
    meta_number(trace->db, "dropped_calls",
                (int64_t)(status->dropped_calls + trace->unsound_calls));
    meta_number(trace->db, "dropped_gpu_records",
                (int64_t)(status->dropped_gpu_records + trace->unsound_gpu_records +
                          trace->operations.lost));
    return database_commit(trace->db);
}
