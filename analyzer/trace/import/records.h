/* What an importer can put into a draft. Times are the source's own, in nanoseconds. The functions
 * that end in _id give the same id for the same thing, and 0 for none. */
#ifndef CUWHY_TRACE_IMPORT_RECORDS_H
#define CUWHY_TRACE_IMPORT_RECORDS_H

#include "trace/import/draft.h"

/* Of rows with the same start and end, the one whose type comes first here encloses the other. */
typedef enum { ROW_SCOPE, ROW_OPERATOR, ROW_CALL, ROW_OVERHEAD } timeline_row;

/* The bits of the column facts.memory: which kinds of host memory a copy touched. */
enum { TOUCHES_HOST = 1, TOUCHES_PAGEABLE = 2 };

typedef struct {
    int64_t start, end;
} interval;

typedef struct {
    int64_t grid[3], block[3], registers, shared_bytes, local_bytes;
} launch_shape;

typedef struct {
    operation_kind kind;
    interval time;
    int64_t correlation, stream, function, shape, bytes, graph_node;
    int64_t channel; /* or UNKNOWN */
    memory_kind source, destination;
} gpu_work;

typedef struct {
    const char *name;
    int64_t ordinal, major, minor, sm_count, threads_per_sm, blocks_per_sm, registers_per_sm,
        shared_bytes_per_sm, copy_engines;
} device_limits;

int64_t thread_id(draft *d, int64_t tid);
int64_t api_id(draft *d, const char *name);
int64_t context_id(draft *d, int64_t device, int64_t cupti_id);
int64_t stream_id(draft *d, int64_t cupti_id, int64_t context);
int64_t function_id(draft *d, const char *name);
int64_t shape_id(draft *d, int64_t function, const launch_shape *shape);
int64_t native_frame_id(draft *d, const char *function, const char *module, int64_t offset);
int64_t python_frame_id(draft *d, const char *function, const char *file, int64_t line);
int64_t stack_id(draft *d, int64_t caller, int64_t frame);

/* By how the name begins, in either case: "HtoD", "Pageable". */
operation_kind copy_named(const char *name);
memory_kind memory_named(const char *name);

/* Widens the run to hold it. False if it is unfinished, or if the draft has failed. */
bool note_time(draft *d, interval time);

void add_device(draft *d, const device_limits *device);
void add_call(draft *d, int64_t thread, int64_t api, interval time, int64_t correlation,
              int64_t result, int64_t stack);
void add_work(draft *d, const gpu_work *work);
/* For a call that starts no GPU work. Calls with the same `event` name the same recording of it. */
void add_arguments(draft *d, int64_t correlation, int64_t context, int64_t stream, int64_t event);
/* The kind is told from CUPTI's name for it, however that is spelled. */
void add_overhead(draft *d, const char *name, int64_t thread, interval time, int64_t correlation);
/* A frame that is on the stack of the thread's calls for that time. */
void add_scope(draft *d, timeline_row type, int64_t thread, interval time, int64_t frame);
void add_range(draft *d, const char *name, int64_t thread, interval time);

#endif
