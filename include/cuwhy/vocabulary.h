/* The words that tracer, trace and analyzer share. Traces store these names and numbers, so a
 * list only ever grows at its end. */
#ifndef CUWHY_VOCABULARY_H
#define CUWHY_VOCABULARY_H

#define CUWHY_APPLICATION_ID 0x43555759 /* "CUWY" */
#define CUWHY_FORMAT_VERSION 1

/* What a call does, whatever its name: apis.kind. */
#define CUWHY_CALL_KINDS(X) \
    X(CALL_OTHER, "other") \
    X(CALL_LAUNCH, "launch") \
    X(CALL_GRAPH_LAUNCH, "graph-launch") \
    X(CALL_HOST_FUNCTION, "host-function") \
    X(CALL_COPY, "copy") \
    X(CALL_COPY_ASYNC, "copy-async") \
    X(CALL_MEMSET, "memset") \
    X(CALL_PREFETCH, "prefetch") \
    X(CALL_STREAM_CREATE, "stream-create") \
    X(CALL_STREAM_DESTROY, "stream-destroy") \
    X(CALL_STREAM_SYNC, "stream-sync") \
    X(CALL_STREAM_QUERY, "stream-query") \
    X(CALL_STREAM_WAIT_EVENT, "stream-wait-event") \
    X(CALL_STREAM_WAIT_VALUE, "stream-wait-value") \
    X(CALL_STREAM_WRITE_VALUE, "stream-write-value") \
    X(CALL_EVENT_CREATE, "event-create") \
    X(CALL_EVENT_DESTROY, "event-destroy") \
    X(CALL_EVENT_RECORD, "event-record") \
    X(CALL_EVENT_SYNC, "event-sync") \
    X(CALL_EVENT_QUERY, "event-query") \
    X(CALL_DEVICE_SYNC, "device-sync") \
    X(CALL_DEVICE_RESET, "device-reset") \
    X(CALL_ALLOC, "alloc") \
    X(CALL_FREE, "free") \
    X(CALL_ALLOC_ASYNC, "alloc-async") \
    X(CALL_FREE_ASYNC, "free-async") \
    X(CALL_HOST_ALLOC, "host-alloc") \
    X(CALL_HOST_FREE, "host-free") \
    X(CALL_HOST_REGISTER, "host-register") \
    X(CALL_HOST_UNREGISTER, "host-unregister") \
    X(CALL_MAP, "map") \
    X(CALL_UNMAP, "unmap") \
    X(CALL_POOL_TRIM, "pool-trim") \
    X(CALL_SET_LIMIT, "set-limit") \
    X(CALL_MODULE_LOAD, "module-load") \
    X(CALL_MODULE_UNLOAD, "module-unload") \
    X(CALL_CAPTURE_BEGIN, "capture-begin") \
    X(CALL_CAPTURE_END, "capture-end") \
    X(CALL_GRAPH_INSTANTIATE, "graph-instantiate") \
    X(CALL_PROFILER_START, "profiler-start") \
    X(CALL_PROFILER_STOP, "profiler-stop")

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

#define CUWHY_ENUMERATOR(symbol, name) symbol,
#define CUWHY_NAME(symbol, name) name,

typedef enum { CUWHY_CALL_KINDS(CUWHY_ENUMERATOR) CALL_KIND_COUNT } call_kind;
typedef enum { CUWHY_STREAM_KINDS(CUWHY_ENUMERATOR) STREAM_KIND_COUNT } stream_kind;
typedef enum { CUWHY_MEMORY_KINDS(CUWHY_ENUMERATOR) MEMORY_KIND_COUNT } memory_kind;
typedef enum { CUWHY_ACCESS_MODES(CUWHY_ENUMERATOR) ACCESS_MODE_COUNT } access_mode;
typedef enum { CUWHY_OPERATION_KINDS(CUWHY_ENUMERATOR) OP_KIND_COUNT } operation_kind;
typedef enum { CUWHY_OVERHEAD_KINDS(CUWHY_ENUMERATOR) OVERHEAD_KIND_COUNT } overhead_kind;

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

/* functions.device_runtime */
enum { DEVICE_RUNTIME_NONE, DEVICE_RUNTIME_USED, DEVICE_RUNTIME_LAUNCHES };

/* cudaErrorNotReady and CUDA_ERROR_NOT_READY: a query's "not yet", which is no failure. */
enum { RESULT_NOT_READY = 600 };

#endif
