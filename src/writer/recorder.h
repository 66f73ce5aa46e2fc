/* Turns records into rows. It knows nothing of the ring or of when to commit. */
#ifndef CUWHY_WRITER_RECORDER_H
#define CUWHY_WRITER_RECORDER_H

#include "writer/call_log.h"
#include "writer/collectives.h"
#include "writer/host_accesses.h"
#include "writer/host_functions.h"
#include "writer/observations.h"
#include "writer/operations.h"
#include "writer/ranges.h"
#include "writer/samples.h"

typedef struct {
    int64_t origin_ns;
    int32_t pid, parent_pid;
    const char *program;
} traced_process;

typedef struct {
    const char *state;
    int64_t alive_ns; /* CLOCK_REALTIME */
    uint64_t dropped_calls, dropped_gpu_records;
} run_status;

typedef struct {
    database *db;
    int64_t origin_ns;
    module_table modules;
    stack_table stacks;
    function_table functions;
    cuda_objects objects;
    correlation_table correlations;
    warning_table warnings;
    call_log calls;
    operation_table operations;
    host_function_table host_functions;
    window_table windows;
    range_table ranges;
    observation_table observations;
    sample_table samples;
    host_access_table host_accesses;
    collective_table collectives;
    int64_t latest_ns; /* at which a call or a range began, or a sample was taken */
    bool expects_gpu_records, is_full;
    uint64_t unsound_calls, unsound_gpu_records;
} recorder;

recorder *recorder_new(database *db, const traced_process *process);
void recorder_free(recorder *trace);

void recorder_add(recorder *trace, const void *record);

/* Stops taking calls once the file, with the GPU records that are still due, would have this size.
 * True on that occasion. */
bool recorder_keep_within(recorder *trace, int64_t max_bytes);

/* Takes in the stacks that have been resolved. True if nothing waits for one any more. */
bool recorder_catch_up(recorder *trace);

/* Adds the recorder's own losses to the status. With `last`, nothing is held back. */
bool recorder_commit(recorder *trace, const run_status *status, bool last);

#endif
