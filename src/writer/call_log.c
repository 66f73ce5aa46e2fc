#include "writer/call_log.h"

#include "common/vocabulary.h"
#include "writer/clock.h"
#include "writer/pointer_map.h"
#include "writer/runtime_names.h"

#include <string.h>

enum { STACKS_FILLED_AT_ONCE = 4096 };

void call_log_open(call_log *calls)
{
    calls->rows = batch_new(calls->db, "call_log", 15);
    batch_has_ascending_ids(calls->rows);
    accesses_open(&calls->accesses, calls->db);
}

void call_log_free(call_log *calls)
{
    EACH (thread, calls->threads)
        free((*thread)->call.accesses.items);
    free(calls->threads.items);
    free(calls->missing_stacks.items);
    map_free_with(&calls->threads_by_key, free);
    map_free_with(&calls->apis_by_name, free);
    map_free(&calls->apis);
    map_free(&calls->accesses.sets);
}

static app_thread *thread_of(call_log *calls, uint32_t key)
{
    app_thread *thread = map_get_pointer(&calls->threads_by_key, key);
    if (!thread) {
        thread = NEW_ARRAY(app_thread, 1);
        PUSH(calls->threads, thread);
        thread->id = (uint32_t)calls->threads.count;
        map_put_pointer(&calls->threads_by_key, key, thread);
        database_run(calls->db, "INSERT INTO threads (id) VALUES (?)", "i", (int64_t)thread->id);
    }
    return thread;
}

static app_thread *thread_in_call(const call_log *calls, uint32_t key)
{
    app_thread *thread = map_get_pointer(&calls->threads_by_key, key);
    return thread && thread->call.id ? thread : NULL;
}

void call_log_define_thread(call_log *calls, const thread_record *record)
{
    char name[sizeof record->name + 1] = "";
    memcpy(name, record->name, sizeof record->name);
    app_thread *thread = thread_of(calls, record->thread);
    if (record->routine)
        thread->routine = record->routine;
    database_run(calls->db, "REPLACE INTO threads VALUES (?, ?, ?)", "iit", (int64_t)thread->id,
                 nonzero(record->tid), name[0] ? name : NULL);
}

uint32_t call_log_thread_id(call_log *calls, uint32_t key)
{
    return key ? thread_of(calls, key)->id : 0;
}

static api *api_named(call_log *calls, const char *name, call_kind kind)
{
    uint64_t identity = hash_text(kind, name);
    api *it = map_get_pointer(&calls->apis_by_name, identity);
    if (!it) {
        size_t name_bytes = strlen(name) + 1;
        it = allocate_zeroed(1, sizeof *it + name_bytes);
        it->id = (int64_t)calls->apis_by_name.count + 1;
        it->kind = kind;
        memcpy(it->name, name, name_bytes);
        map_put_pointer(&calls->apis_by_name, identity, it);
        database_run(calls->db, "INSERT INTO apis VALUES (?, ?, ?)", "itt", it->id, it->name,
                     call_kind_names[it->kind]);
    }
    return it;
}

void call_log_define_api(call_log *calls, const api_record *record)
{
    map_put_pointer(&calls->apis, record->api, api_named(calls, record->name, record->kind));
}

static int64_t duration_of(const open_call *call, const exit_record *exit)
{
    return MAX(elapsed_ns(call->start_ns, exit->time_ns), 0);
}

static int64_t tracer_time_of(const open_call *call, const exit_record *exit)
{
    return MIN(MAX(exit->tracer_ns, 0), duration_of(call, exit));
}

static void write_call(call_log *calls, const app_thread *thread, const exit_record *exit)
{
    const open_call *call = &thread->call;
    int64_t start = elapsed_ns(calls->origin_ns, call->start_ns);
    batch_add(calls->rows,
              (int64_t[]){call->id, thread->id, call->api->id, MAX(start, NO_VALUE + 1),
                          exit ? duration_of(call, exit) : NO_VALUE,
                          exit ? tracer_time_of(call, exit) : NO_VALUE,
                          exit ? exit->result : NO_VALUE, call->flags, nonzero(call->context),
                          nonzero(call->stream), nonzero(call->stack ? call->stack->id : 0),
                          nonzero(call->function),
                          nonzero(accesses_intern(&calls->accesses, &call->accesses)),
                          nonzero(call->event), value_of_call(call, exit)});
}

static void close_call(call_log *calls, app_thread *thread, const exit_record *exit)
{
    open_call *call = &thread->call;
    write_call(calls, thread, exit);
    if (call->stack && !call->stack->id)
        PUSH(calls->missing_stacks, (missing_stack){call->id, call->stack});
    call->id = 0;
}

bool call_log_enter(call_log *calls, const enter_record *record)
{
    app_thread *thread = thread_of(calls, record->thread);
    if (thread->call.id) /* its exit was dropped */
        close_call(calls, thread, NULL);
    const api *entered = map_get_pointer(&calls->apis, record->api);
    if (!entered)
        return false;
    call_stack *stack = stacks_find(calls->stacks, record->stack);
    const runtime_call *outer =
        stack && record->is_named_by_stack ? runtime_call_in(stack, entered->kind) : NULL;
    if (outer)
        entered = api_named(calls, outer->name, outer->kind);
    if (stack && thread->routine)
        stack = stacks_with_routine(calls->stacks, stack, thread->routine, entered->name);
    access_list reused = thread->call.accesses;
    reused.count = 0;
    thread->call = (open_call){.id = ++calls->count,
                               .api = entered,
                               .stack = stack,
                               .start_ns = record->time_ns,
                               .is_outside = record->is_outside,
                               .accesses = reused};
    thread->call.flags = flags_of_call(&thread->call, calls->objects);
    return true;
}

static void correlate(call_log *calls, const open_call *call, uint32_t correlation)
{
    call_kind kind = call->api->kind;
    correlations_put(calls->correlations, (correlated_call){
                                              .correlation = correlation,
                                              .stream = call->stream,
                                              .call = call->id,
                                              .awaits_work = kind_has(kind, KIND_WORKS) &&
                                                             !(call->flags & CALL_CAPTURED),
                                              .is_graph_launch = kind == CALL_GRAPH_LAUNCH,
                                              .is_outside = call->is_outside,
                                          });
}

static void identify_context(call_log *calls, app_thread *thread, uint64_t handle, int32_t device)
{
    open_call *call = &thread->call;
    if (handle || device >= 0 || is_default_stream(call->arguments.stream) ||
        call->api->kind == CALL_DEVICE_RESET)
        call->context = thread->recent_context =
            contexts_find(&calls->objects->contexts, handle, device, thread->recent_context);
}

static void identify_stream(call_log *calls, app_thread *thread)
{
    open_call *call = &thread->call;
    call->stream =
        streams_find(&calls->objects->streams, call->arguments.stream, call->context, thread->id);
}

const open_call *call_log_arguments(call_log *calls, const arguments_record *record)
{
    app_thread *thread = thread_in_call(calls, record->thread);
    if (!thread)
        return NULL;
    open_call *call = &thread->call;
    cuda_objects *objects = calls->objects;
    uint32_t earlier_correlation = call->arguments.correlation;
    memcpy(&call->arguments, record, sizeof *record);

    identify_context(calls, thread, record->context, record->device);
    identify_stream(calls, thread);
    call->event =
        record->event ? events_find(&objects->events, record->event, call->context)->id : 0;
    call->second_event = record->flags & CALL_SECOND_EVENT && record->value
                             ? events_find(&objects->events, record->value, call->context)->id
                             : 0;
    call->function = functions_find(calls->functions, record->function);
    accesses_read(&call->accesses, record, &objects->allocations, call->context);
    if (kind_has(call->api->kind, KIND_RELEASES) && !call->released.id) {
        const allocation *released = allocations_find(&objects->allocations, record->address);
        if (released && !released->is_freed)
            call->released = *released;
        call->newest_allocation = objects->allocations.count;
    }
    call->flags = flags_of_call(call, objects);
    correlate(calls, call, earlier_correlation);
    correlate(calls, call, record->correlation);
    return call;
}

void call_log_exit(call_log *calls, const exit_record *record)
{
    app_thread *thread = thread_in_call(calls, record->thread);
    if (!thread)
        return;
    open_call *call = &thread->call;
    if (record->context && call->api->kind != CALL_DEVICE_RESET) {
        identify_context(calls, thread, record->context, record->device);
        if (is_default_stream(call->arguments.stream))
            identify_stream(calls, thread);
        correlate(calls, call, call->arguments.correlation);
    }
    if (record->correlation != call->arguments.correlation)
        correlate(calls, call, record->correlation);
    apply_call(call, record, calls->objects);
    bool worked = !record->result && !call->is_outside;
    if (!calls->work_count)
        calls->first_work_ns = call->start_ns;
    calls->work_count +=
        worked && kind_has(call->api->kind, KIND_WORKS) && !(call->flags & CALL_CAPTURED);
    if (worked && call->api->kind == CALL_COPY_ASYNC && call->flags & HAZARD_PAGEABLE)
        warnings_note(calls->warnings,
                      (pageable_copy){
                          .stack = call->stack,
                          .api = call->api->name,
                          .into_pageable = touches_pageable(call, ACCESS_WRITE),
                          .held_ns = duration_of(call, record) - tracer_time_of(call, record),
                          .run_ns = elapsed_ns(calls->first_work_ns, record->time_ns),
                      });
    close_call(calls, thread, record);
}

int64_t call_log_captured_call(const call_log *calls, uint32_t thread)
{
    const app_thread *found = thread_in_call(calls, thread);
    return found && found->call.flags & CALL_CAPTURED ? found->call.id : 0;
}

int64_t call_log_write_open(call_log *calls)
{
    int64_t oldest = INT64_MAX;
    EACH (thread, calls->threads) {
        const open_call *call = &(*thread)->call;
        if (!call->id)
            continue;
        write_call(calls, *thread, NULL);
        if (!kind_has(call->api->kind, KIND_SYNCS))
            oldest = MIN(oldest, call->id);
    }
    return oldest;
}

bool call_log_has_open_call(const call_log *calls)
{
    EACH (thread, calls->threads)
        if ((*thread)->call.id)
            return true;
    return false;
}

bool call_log_fill_stacks(call_log *calls)
{
    for (int done = 0; calls->stacks_filled < calls->missing_stacks.count; done++) {
        const missing_stack *next = &calls->missing_stacks.items[calls->stacks_filled];
        if (!next->stack->id || done == STACKS_FILLED_AT_ONCE)
            return false;
        batch_flush(calls->rows);
        database_run(calls->db, "UPDATE call_log SET stack = ? WHERE id = ?", "ii", next->stack->id,
                     next->call);
        calls->stacks_filled++;
    }
    calls->stacks_filled = calls->missing_stacks.count = 0;
    return true;
}
