/* A trace in memory. Tables are arrays that refer to each other by index. Index 0 of each is a
 * blank row that stands for "none", so every index is safe to follow. */
#ifndef CUWHY_TRACE_TRACE_H
#define CUWHY_TRACE_TRACE_H

#include "common/memory.h"
#include "cuwhy/vocabulary.h"

#include <stdbool.h>
#include <stdint.h>

typedef int64_t nanos;
#define NO_TIME INT64_MIN
#define MICROSECONDS(n) ((nanos)(n)*1000)
#define MILLISECONDS(n) ((nanos)(n)*1000000)

typedef VECTOR(uint32_t) index_list;

/* Visits the real rows of a table. */
#define EACH_ROW(row, table) for (uint32_t row = 1; row < (table).count; row++)

/* A flag that the analyzer adds to call.flags, and that is never in a file: the call lies outside
 * the part of the run that is judged. */
enum { CALL_LEFT_OUT = 1 << 15 };

/* In an event's creation flags (CUDA's cudaEventInterprocess): another process may record it. */
enum { EVENT_INTERPROCESS = 4 };

typedef struct {
    nanos start, end;   /* equal for a call that had not returned */
    uint32_t tracer_ns; /* cuwhy's and CUPTI's measured share */
    int32_t result;
    uint32_t thread, api, context, stream, stack, function, access_set, event;
    uint32_t value; /* the low half; an event with CALL_SECOND_EVENT */
    uint32_t first_op, op_count;
    uint16_t flags;
    uint8_t kind; /* call_kind */
    bool returned;
} call;

/* Work that ran on the GPU or in a stream. Only operations with times are loaded. They are sorted
 * by call, then by start, and those with no call come first. */
typedef struct {
    nanos start, end;
    uint64_t bytes;
    uint32_t call, stream, shape, graph_node;
    int32_t channel; /* or -1 */
    uint8_t kind;    /* operation_kind */
    uint8_t host_memory;
} operation;

typedef struct {
    int64_t ordinal;
    char *name, *uuid;
    int compute_major, sm_count, threads_per_sm, blocks_per_sm, registers_per_sm;
    int shared_bytes_per_sm, reserved_shared_bytes;
    int64_t link_bytes_per_s;
} device;

typedef struct {
    int64_t id;
    stream_kind kind;
    int priority;
    uint32_t context, created_by;
} stream;

typedef struct {
    char *name;
    call_kind kind;
} api;

typedef struct {
    uint64_t address, bytes;
    memory_kind memory;
    uint32_t created_by, freed_by;
} allocation;

typedef struct {
    uint64_t address;
    uint64_t bytes;            /* from the first byte to the last; 0 for an argument */
    uint64_t pitch, row_bytes; /* of a 2D range; else 0 */
    uint32_t allocation, parameter;
    uint8_t mode, memory;
    bool inside_struct;
    uint16_t word; /* of an argument: which 8 bytes of its parameter */
} memory_access;

typedef struct {
    uint32_t first, count;
} index_range;

typedef struct {
    char *function, *file;
    const char *module;
    int64_t offset;
    int line;
    bool python;
    const char *build_id; /* of its module, in hex; or NULL */
} frame;

typedef struct {
    uint32_t caller, frame;
} stack_node;

typedef struct {
    char *name;
    char *symbol; /* mangled; or NULL */
    char *uses;   /* as in the table parameter_uses; or NULL */
    int device_runtime;
    bool is_nccl; /* it runs collectives, sends and receives */
} kernel_function;

typedef struct {
    uint64_t blocks;
    uint32_t function, threads, registers, shared_bytes, local_bytes;
} kernel_shape;

typedef struct {
    nanos start, end;
    uint32_t call;
    overhead_kind kind;
} overhead;

typedef struct {
    uint32_t original, call;
    index_range sources; /* in graph_sources */
} graph_node;

typedef struct {
    nanos start, end;
} time_span;

static inline int by_nanos(const void *left, const void *right)
{
    return COMPARE(*(const nanos *)left, *(const nanos *)right);
}

static inline int by_span_start(const void *left, const void *right)
{
    return COMPARE(((const time_span *)left)->start, ((const time_span *)right)->start);
}

typedef struct {
    nanos start, end;
    uint32_t name, thread, parent;
} nvtx_range;

/* Sorted by thread, then time. */
typedef struct {
    nanos time;
    uint32_t thread, stack;
    bool blocked;
} host_sample;

/* Sorted by kind, then start. schema.sql says what each kind's subject and amount are. */
typedef struct {
    nanos start, end;
    int64_t subject;
    int64_t amount; /* or -1 */
    observation_kind kind;
} observation;

/* Sorted by copy, then time. schema.sql says what each kind means. */
typedef struct {
    nanos time, copy_start;
    uint64_t address;
    int64_t tid; /* or 0 */
    uint32_t copy_thread, stack;
    uint32_t copy; /* the call that the two members named copy_ stand for, or 0 */
    host_access_kind kind;
    bool is_first;
} host_access;

typedef struct {
    int64_t hash;
    int size, rank; /* 0 and -1 if unknown */
} communicator;

/* A collective, send or receive, in the order in which the program asked for them. */
typedef struct {
    nanos time;
    int64_t sequence, bytes; /* or -1 */
    int peer;                /* or -1 */
    uint32_t communicator, stack, call;
    uint32_t function; /* in collective_names */
} collective;

/* A stretch of a long run that is loaded. */
typedef struct {
    index_range calls;
    time_span time;
    nanos counted_before, counted; /* its own time and that of the stretches that it counts for */
} kept_stretch;

/* Calls that are loaded without a gap: kept stretches, and a few steps before and after them. */
typedef struct {
    index_range calls;
    time_span time; /* in which they began */
} passage;

/* See abridgement.h. It is all zeroes if the trace is loaded whole, and has no blank rows. */
typedef struct {
    uint32_t *weights;     /* by call */
    uint32_t *followed_in; /* by event: the last passage that surely has its first record; or 0 */
    VECTOR(kept_stretch) stretches;
    VECTOR(passage) passages;
    size_t loop_end;                 /* the passage in which the main loop ends */
    uint64_t calls, kernels, copies; /* of the whole run */
    uint64_t unlike_calls;           /* that are judged, and for which no loaded call stands */
    size_t matching_ranges;
    size_t unkept_faults; /* that were found in stretches for which there was no room */
} abridgement;

typedef struct {
    int64_t pid, rank, origin_ns, end_ns, dropped_calls, dropped_gpu_records;
    char *program, *host, *state, *cupti, *cupti_detail, *source, *python;
    char *sampling, *native_sampling, *managed_records; /* "on" or "off: REASON" */
    int64_t driver_version;                             /* as in 12040, or 0 */
    char *malloc_kernel; /* one that was given memory from malloc, or NULL */
    int64_t host_function_call, host_function_since; /* of one that had not returned; else 0 */
    int64_t cpus;                                    /* or 0 */
    char *unsupported_rules;                         /* of an imported trace, in words */
    char *window_ended_by;                           /* what ended the last recording window */
    char *watch_host;
    int64_t unwatched[UNWATCHED_REASON_COUNT]; /* at least this many copies */
    char *scope; /* the part that is judged, in words; NULL for all of it */
    bool scope_is_automatic;
    size_t matching_ranges;
    bool from_framework; /* imported from PyTorch's profiler */
    bool may_use_mps;
    bool launch_blocking;
    bool loads_eagerly;
    int hardware_queues;               /* CUDA_DEVICE_MAX_CONNECTIONS, or 0 */
    uint64_t kernel_count, copy_count; /* of the loaded records, with or without times */
    abridgement abridged;

    VECTOR(call) calls;
    VECTOR(operation) ops;
    VECTOR(device) devices;
    index_list contexts; /* each one's device */
    VECTOR(int64_t) threads;
    VECTOR(api) apis;
    VECTOR(stream) streams;
    index_list events; /* each one's creation flags */
    VECTOR(allocation) allocations;
    VECTOR(memory_access) accesses;
    VECTOR(index_range) access_sets;
    VECTOR(char *) modules;
    VECTOR(char *) build_ids; /* by module */
    VECTOR(frame) frames;
    VECTOR(stack_node) stacks;
    VECTOR(kernel_function) functions;
    VECTOR(kernel_shape) shapes;
    VECTOR(overhead) overheads;
    VECTOR(graph_node) graph_nodes;
    index_list graph_sources;
    VECTOR(time_span) windows; /* none: all of the run was recorded */
    VECTOR(nvtx_range) ranges;
    VECTOR(char *) range_names;
    VECTOR(communicator) communicators;
    VECTOR(collective) collectives;
    VECTOR(char *) collective_names;

    /* These have no blank row, and are empty if there is no main loop; see steps.h. */
    index_range main_loop; /* the calls of all laps, warm-up included */
    index_list steps;      /* the call at which each step begins, and the one after the last step */
    VECTOR(time_span)
    step_times;                  /* by the GPU's progress; of all but the last, which has no next */
    VECTOR(double) step_weights; /* how many of the run's steps each stands for */
    VECTOR(host_sample) samples;
    VECTOR(observation) observations;
    VECTOR(host_access) host_accesses;
} trace;

void trace_free(trace *t);

/* For a trace that is built in memory. trace_begin adds the blank rows. Once the tables are filled,
 * trace_finish sorts the operations and ranges and works out the tracer's share of each call. */
void trace_begin(trace *t);
void trace_finish(trace *t);

static inline uint32_t device_of_stream(const trace *t, uint32_t index)
{
    return t->contexts.items[t->streams.items[index].context];
}

static inline const char *api_name(const trace *t, uint32_t index)
{
    return t->apis.items[t->calls.items[index].api].name;
}

static inline uint32_t function_of_op(const trace *t, uint32_t op)
{
    return t->shapes.items[t->ops.items[op].shape].function;
}

static inline bool is_nccl_op(const trace *t, uint32_t op)
{
    return t->functions.items[function_of_op(t, op)].is_nccl;
}

static inline bool is_judged(const trace *t, uint32_t op)
{
    return !(t->calls.items[t->ops.items[op].call].flags & CALL_LEFT_OUT);
}

/* Neither failed nor merely captured into a graph. */
static inline bool took_effect(const call *c)
{
    return !c->result && !(c->flags & CALL_CAPTURED);
}

/* Puts a kernel, copy, memset or host function into its stream. */
static inline bool issues_work(const call *c)
{
    return kind_has(c->kind, KIND_WORKS) && took_effect(c);
}

static inline bool is_copy(operation_kind kind)
{
    return kind == OP_UPLOAD || kind == OP_DOWNLOAD || kind == OP_DEVICE_COPY ||
           kind == OP_PEER_COPY || kind == OP_HOST_COPY;
}

static inline bool is_host_memory(memory_kind kind)
{
    return kind == MEMORY_PAGEABLE || kind == MEMORY_PINNED || kind == MEMORY_REGISTERED;
}

#define EACH_ACCESS(item, t, c) \
    for (const memory_access * \
             item = (t)->accesses.items + (t)->access_sets.items[(c)->access_set].first, \
            *item##_end = item + (t)->access_sets.items[(c)->access_set].count; \
         item < item##_end; item++)

#define EACH_OP(op, c) for (uint32_t op = (c)->first_op; op < (c)->first_op + (c)->op_count; op++)

#endif
