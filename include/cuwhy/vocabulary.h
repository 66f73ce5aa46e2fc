/* The words that tracer, trace and analyzer share. Traces store these names and numbers, so a
 * list only ever grows at its end. */
#ifndef CUWHY_VOCABULARY_H
#define CUWHY_VOCABULARY_H

#include <stdbool.h>

#define CUWHY_APPLICATION_ID 0x43555759 /* "CUWY" */
#define CUWHY_FORMAT_VERSION 1

/* What follows from a call's kind. These are not stored. */
enum {
    KIND_ENTERS_STREAM = 1 << 0, /* takes a place in its stream's order */
    KIND_WORKS = 1 << 1,         /* gives the GPU an operation, which leaves a record */
    KIND_RUNS_KERNELS = 1 << 2,
    KIND_COPIES = 1 << 3,
    KIND_SYNCS = 1 << 4,   /* returns when earlier work is done, and does nothing else */
    KIND_QUERIES = 1 << 5, /* asks whether earlier work is done */
    KIND_ALLOCATES = 1 << 6,
    KIND_RELEASES = 1 << 7,
    KIND_DRAINS = 1 << 8,    /* may wait for the whole device before it does its job */
    KIND_TAKES_LOCK = 1 << 9 /* can hold up other threads' calls inside the driver */
};

/* What a call does, whatever its name: apis.kind. */
#define CUWHY_CALL_KINDS(X) \
    X(CALL_OTHER, "other", 0) \
    X(CALL_LAUNCH, "launch", KIND_WORKS | KIND_ENTERS_STREAM | KIND_RUNS_KERNELS) \
    X(CALL_GRAPH_LAUNCH, "graph-launch", KIND_WORKS | KIND_ENTERS_STREAM | KIND_RUNS_KERNELS) \
    X(CALL_HOST_FUNCTION, "host-function", KIND_WORKS | KIND_ENTERS_STREAM) \
    X(CALL_COPY, "copy", KIND_WORKS | KIND_ENTERS_STREAM | KIND_COPIES) \
    X(CALL_COPY_ASYNC, "copy-async", KIND_WORKS | KIND_ENTERS_STREAM | KIND_COPIES) \
    X(CALL_MEMSET, "memset", KIND_WORKS | KIND_ENTERS_STREAM) \
    X(CALL_PREFETCH, "prefetch", KIND_ENTERS_STREAM) \
    X(CALL_STREAM_CREATE, "stream-create", KIND_TAKES_LOCK) \
    X(CALL_STREAM_DESTROY, "stream-destroy", KIND_TAKES_LOCK) \
    X(CALL_STREAM_SYNC, "stream-sync", KIND_SYNCS) \
    X(CALL_STREAM_QUERY, "stream-query", KIND_QUERIES) \
    X(CALL_STREAM_WAIT_EVENT, "stream-wait-event", KIND_ENTERS_STREAM) \
    X(CALL_STREAM_WAIT_VALUE, "stream-wait-value", KIND_ENTERS_STREAM) \
    X(CALL_STREAM_WRITE_VALUE, "stream-write-value", KIND_ENTERS_STREAM) \
    X(CALL_EVENT_CREATE, "event-create", 0) \
    X(CALL_EVENT_DESTROY, "event-destroy", 0) \
    X(CALL_EVENT_RECORD, "event-record", KIND_ENTERS_STREAM) \
    X(CALL_EVENT_SYNC, "event-sync", KIND_SYNCS) \
    X(CALL_EVENT_QUERY, "event-query", KIND_QUERIES) \
    X(CALL_DEVICE_SYNC, "device-sync", KIND_SYNCS) \
    X(CALL_DEVICE_RESET, "device-reset", 0) \
    X(CALL_ALLOC, "alloc", KIND_ALLOCATES | KIND_TAKES_LOCK) \
    X(CALL_FREE, "free", KIND_RELEASES | KIND_TAKES_LOCK | KIND_DRAINS) \
    X(CALL_ALLOC_ASYNC, "alloc-async", KIND_ALLOCATES | KIND_TAKES_LOCK | KIND_ENTERS_STREAM) \
    X(CALL_FREE_ASYNC, "free-async", KIND_RELEASES | KIND_TAKES_LOCK | KIND_ENTERS_STREAM) \
    X(CALL_HOST_ALLOC, "host-alloc", KIND_ALLOCATES | KIND_TAKES_LOCK) \
    X(CALL_HOST_FREE, "host-free", KIND_RELEASES | KIND_TAKES_LOCK | KIND_DRAINS) \
    X(CALL_HOST_REGISTER, "host-register", KIND_ALLOCATES | KIND_TAKES_LOCK) \
    X(CALL_HOST_UNREGISTER, "host-unregister", KIND_RELEASES | KIND_TAKES_LOCK | KIND_DRAINS) \
    X(CALL_MAP, "map", KIND_ALLOCATES | KIND_TAKES_LOCK) \
    X(CALL_UNMAP, "unmap", KIND_RELEASES | KIND_TAKES_LOCK) \
    X(CALL_POOL_TRIM, "pool-trim", 0) \
    X(CALL_SET_LIMIT, "set-limit", KIND_DRAINS) \
    X(CALL_MODULE_LOAD, "module-load", 0) \
    X(CALL_MODULE_UNLOAD, "module-unload", KIND_DRAINS) \
    X(CALL_CAPTURE_BEGIN, "capture-begin", 0) \
    X(CALL_CAPTURE_END, "capture-end", 0) \
    X(CALL_GRAPH_INSTANTIATE, "graph-instantiate", 0) \
    X(CALL_PROFILER_START, "profiler-start", 0) \
    X(CALL_PROFILER_STOP, "profiler-stop", 0) \
    X(CALL_GRAPH_UPDATE, "graph-update", 0) \
    X(CALL_GRAPH_DESTROY, "graph-destroy", 0) \
    X(CALL_INQUIRY, "inquiry", 0) \
    X(CALL_RESERVE, "reserve", 0) \
    X(CALL_UNRESERVE, "unreserve", 0) \
    X(CALL_GRAPH_NODE, "graph-node", 0) \
    X(CALL_SYNC_MEMOPS, "sync-memops", 0) \
    X(CALL_STREAM_OTHER, "stream-other", KIND_ENTERS_STREAM) \
    X(CALL_UNKNOWN, "unknown", 0)

#define CUWHY_STREAM_KINDS(X) \
    X(STREAM_UNKNOWN, "unknown") \
    X(STREAM_LEGACY, "legacy") \
    X(STREAM_PER_THREAD, "per-thread") \
    X(STREAM_BLOCKING, "blocking") \
    X(STREAM_NON_BLOCKING, "non-blocking")

#define CUWHY_MEMORY_KINDS(X) \
    X(MEMORY_UNKNOWN, "unknown") \
    X(MEMORY_PAGEABLE, "pageable") \
    X(MEMORY_PINNED, "pinned") \
    X(MEMORY_REGISTERED, "registered") \
    X(MEMORY_MANAGED, "managed") \
    X(MEMORY_DEVICE, "device") \
    X(MEMORY_ARRAY, "array")

#define CUWHY_ACCESS_MODES(X) \
    X(ACCESS_ARGUMENT, "argument") \
    X(ACCESS_READ, "read") \
    X(ACCESS_WRITE, "write")

#define CUWHY_OPERATION_KINDS(X) \
    X(OP_KERNEL, "kernel") \
    X(OP_UPLOAD, "upload") \
    X(OP_DOWNLOAD, "download") \
    X(OP_DEVICE_COPY, "device-copy") \
    X(OP_PEER_COPY, "peer-copy") \
    X(OP_HOST_COPY, "host-copy") \
    X(OP_MEMSET, "memset") \
    X(OP_HOST_FUNCTION, "host-function")

#define CUWHY_OVERHEAD_KINDS(X) \
    X(OVERHEAD_OTHER, "other") \
    X(OVERHEAD_FUNCTION_LOAD, "function-load") \
    X(OVERHEAD_MODULE_LOAD, "module-load") \
    X(OVERHEAD_QUEUE_FULL, "queue-full") \
    X(OVERHEAD_JIT, "jit") \
    X(OVERHEAD_PROFILER, "profiler")

/* schema.sql says what the columns of each kind hold. */
#define CUWHY_OBSERVATION_KINDS(X) \
    X(OBSERVED_OTHER, "other") \
    X(OBSERVED_CLOCK_READ, "clock-read") \
    X(OBSERVED_THREAD_RAN, "thread-ran") \
    X(OBSERVED_THREAD_QUEUED, "thread-queued") \
    X(OBSERVED_IN_CUWHY, "in-cuwhy") \
    X(OBSERVED_IN_CUPTI, "in-cupti") \
    X(OBSERVED_IN_DRIVER, "in-driver") \
    X(OBSERVED_GPU_FAULTS, "gpu-faults") \
    X(OBSERVED_HOST_FAULT, "host-fault") \
    X(OBSERVED_MIGRATION_UP, "migration-up") \
    X(OBSERVED_MIGRATION_DOWN, "migration-down") \
    X(OBSERVED_OTHER_PROCESS, "other-process")

#define CUWHY_HOST_ACCESS_KINDS(X) \
    X(HOST_OTHER, "other") \
    X(HOST_CHANGED, "changed") \
    X(HOST_READ, "read") \
    X(HOST_WRITE, "write") \
    X(HOST_MANAGED_FAULT, "managed-fault")

/* Why the host's accesses to a copy's memory may have gone unseen. Each is a key in meta. */
#define CUWHY_UNWATCHED_REASONS(X) \
    X(UNWATCHED_FOR_COST, "unwatched_for_cost") \
    X(UNWATCHED_MEMORY, "unwatched_memory") \
    X(UNWATCHED_SHARED_PAGE, "unwatched_shared_page") \
    X(UNWATCHED_COPY, "unwatched_copy") \
    X(UNWATCHED_TOO_MANY, "unwatched_too_many") \
    X(UNWATCHED_AFTER_WAIT, "unwatched_after_wait")

#define CUWHY_ENUMERATOR(symbol, name) symbol,
#define CUWHY_NAME(symbol, name) name,
#define CUWHY_CALL_ENUMERATOR(symbol, name, properties) symbol,
#define CUWHY_CALL_NAME(symbol, name, properties) name,
#define CUWHY_CALL_PROPERTIES(symbol, name, properties) properties,

typedef enum { CUWHY_CALL_KINDS(CUWHY_CALL_ENUMERATOR) CALL_KIND_COUNT } call_kind;
typedef enum { CUWHY_STREAM_KINDS(CUWHY_ENUMERATOR) STREAM_KIND_COUNT } stream_kind;
typedef enum { CUWHY_MEMORY_KINDS(CUWHY_ENUMERATOR) MEMORY_KIND_COUNT } memory_kind;
typedef enum { CUWHY_ACCESS_MODES(CUWHY_ENUMERATOR) ACCESS_MODE_COUNT } access_mode;
typedef enum { CUWHY_OPERATION_KINDS(CUWHY_ENUMERATOR) OP_KIND_COUNT } operation_kind;
typedef enum { CUWHY_OVERHEAD_KINDS(CUWHY_ENUMERATOR) OVERHEAD_KIND_COUNT } overhead_kind;
typedef enum { CUWHY_OBSERVATION_KINDS(CUWHY_ENUMERATOR) OBSERVATION_KIND_COUNT } observation_kind;
typedef enum { CUWHY_HOST_ACCESS_KINDS(CUWHY_ENUMERATOR) HOST_ACCESS_KIND_COUNT } host_access_kind;
typedef enum { CUWHY_UNWATCHED_REASONS(CUWHY_ENUMERATOR) UNWATCHED_REASON_COUNT } unwatched_reason;

/* Whether the kind has any of these KIND_ properties. */
static inline bool kind_has(call_kind kind, unsigned properties)
{
    static const unsigned short table[] = {CUWHY_CALL_KINDS(CUWHY_CALL_PROPERTIES)};
    return table[kind] & properties;
}

/* Whether a driver call of one kind can be what a runtime call of the other comes down to. */
static inline bool does_the_same(call_kind one, call_kind other)
{
    return one == other || ((one == CALL_COPY || one == CALL_COPY_ASYNC) &&
                            (other == CALL_COPY || other == CALL_COPY_ASYNC));
}

/* call_log.flags. A hazard is what the call may do by CUDA's rules, not what it did in this run. */
enum {
    CALL_CAPTURED = 1 << 0,         /* built a graph node and ran nothing */
    HAZARD_BLOCKING_COPY = 1 << 1,  /* a plain copy with host memory on either side */
    HAZARD_PAGEABLE = 1 << 2,       /* a copy to or from pageable memory */
    HAZARD_LEGACY_STREAM = 1 << 3,  /* work or an event put into the legacy stream */
    HAZARD_DRAINS_DEVICE = 1 << 4,  /* a free, unregistering, limit or unload */
    CALL_PROGRAMMATIC = 1 << 5,     /* a launch that may overlap its stream's previous kernel */
    CALL_ANY_SOURCE_ORDER = 1 << 6, /* a batched copy that may read outside stream order */
    CALL_COVERING_RANGES = 1 << 7   /* too many ranges to list: these take in bytes between */
};

/* More of call_log.flags, for what a call's kind does not say about order. */
enum {
    CALL_RECORDS_EVENT = 1 << 8,  /* a launch or a graph node that records its event */
    CALL_SECOND_EVENT = 1 << 9,   /* its value is a second event, which it treats like the first */
    CALL_COOPERATIVE = 1 << 10,   /* a launch whose blocks must all be on the SMs at once */
    CALL_WAITS_OUTSIDE = 1 << 11, /* a graph node that waits for a value or a semaphore */
    CALL_SIGNALS_HOST = 1 << 12   /* a graph node whose running the host may notice */
};

/* In the value of a captured record or wait: the graph does it for real each time that it runs. */
enum { EVENT_EXTERNAL = 1 };

/* functions.device_runtime */
enum { DEVICE_RUNTIME_NONE, DEVICE_RUNTIME_USED, DEVICE_RUNTIME_LAUNCHES };

/* The letters of parameter_uses.uses, which schema.sql explains. */
enum {
    USE_UNKNOWN = '?',
    USE_NONE = '-',
    USE_READS = 'r',
    USE_READS_AT_LEAST = 'u',
    USE_WRITES = 'w',
    USE_MODIFIES = 'm',
    USE_ATOMIC = 'a',
    USE_TICKET = 't',
    USE_FLAG = 'f'
};

/* cudaErrorNotReady and CUDA_ERROR_NOT_READY: a query's "not yet", which is no failure. */
enum { RESULT_NOT_READY = 600 };

/* CUPTI numbers the channels of each type from 0, and a trace keeps the types this far apart. */
enum { CHANNELS_PER_TYPE = 1000 };

#endif
