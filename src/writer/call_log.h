/* Threads and their calls. A call's row is written at its exit. One that is open at a commit is
 * written without a duration, so that a hang shows, and replaced later. */
#ifndef CUWHY_WRITER_CALL_LOG_H
#define CUWHY_WRITER_CALL_LOG_H

#include "writer/call.h"
#include "writer/correlations.h"
#include "writer/functions.h"
#include "writer/warnings.h"

typedef struct {
    uint32_t id;
    uint32_t recent_context;
    uint64_t routine; /* or 0 */
    open_call call;
} app_thread;

typedef struct {
    int64_t call;
    const call_stack *stack;
} missing_stack;

typedef struct {
    database *db;
    int64_t origin_ns;
    cuda_objects *objects;
    stack_table *stacks;
    const function_table *functions;
    correlation_table *correlations;
    warning_table *warnings;
    access_table accesses;
    batch *rows;
    map apis, apis_by_name, threads_by_key;
    VECTOR(app_thread *) threads;
    VECTOR(missing_stack) missing_stacks;
    size_t stacks_filled; /* a prefix of missing_stacks */
    int64_t count;
    int64_t work_count; /* of those whose GPU records are wanted */
    int64_t first_work_ns;
} call_log;

/* The members that point to other tables, and the origin, must be set. */
void call_log_open(call_log *calls);
void call_log_free(call_log *calls);

void call_log_define_thread(call_log *calls, const thread_record *record);
uint32_t call_log_thread_id(call_log *calls, uint32_t key); /* 0 for 0 */
void call_log_define_api(call_log *calls, const api_record *record);

/* False for an API that was never defined. */
bool call_log_enter(call_log *calls, const enter_record *record);
/* Returns the call that they belong to, or NULL. */
const open_call *call_log_arguments(call_log *calls, const arguments_record *record);
void call_log_exit(call_log *calls, const exit_record *record);

/* The thread's open call if it is being captured, else 0. */
int64_t call_log_captured_call(const call_log *calls, uint32_t thread);

/* Returns the oldest of them that could own GPU work or an overhead, or INT64_MAX. */
int64_t call_log_write_open(call_log *calls);
bool call_log_has_open_call(const call_log *calls);

/* Gives some of the calls that were written without their stacks those stacks. True if none is
 * left waiting. */
bool call_log_fill_stacks(call_log *calls);

#endif
