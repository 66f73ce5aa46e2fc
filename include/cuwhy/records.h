/* What travels through the ring. The library sends raw handles and addresses; the writer gives
 * them identities. Times are CLOCK_REALTIME nanoseconds, which is CUPTI's clock too. Every record
 * is padded to a multiple of 8 bytes, and a definition comes before its first use (it may come
 * again). */
#ifndef CUWHY_RECORDS_H
#define CUWHY_RECORDS_H

#include <stdatomic.h>
#include <stdint.h>

typedef enum {
    RECORD_PENDING = 1,
    RECORD_META,
    RECORD_ENVIRONMENT,
    RECORD_DEVICE,
    RECORD_THREAD,
    RECORD_API,
    RECORD_MODULE,
    RECORD_STACK,
    RECORD_FUNCTION,
    RECORD_DEVICE_RUNTIME,
    RECORD_PARAMETER_USES,
    RECORD_STREAM,
    RECORD_ENTER,
    RECORD_ARGUMENTS,
    RECORD_EXIT,
    RECORD_OPERATION,
    RECORD_OVERHEAD,
    RECORD_GRAPH_NODE,
    RECORD_GRAPH_EDGE,
    RECORD_WINDOW,
    RECORD_RANGE,
    RECORD_RANGE_END,
    RECORD_OBSERVATION,
    RECORD_HOST_ACCESS,
    RECORD_COMMUNICATOR,
    RECORD_COLLECTIVE,
    RECORD_SAMPLE,
    LAST_RECORD_TYPE = RECORD_SAMPLE
} record_type;

/* The record's size in the low half, its type in the high half. */
typedef _Atomic uint64_t record_header;
#define RECORD_HEADER(type, bytes) ((uint64_t)(type) << 32 | (uint64_t)(bytes))
#define RECORD_TYPE(header) ((uint32_t)((header) >> 32))
#define RECORD_BYTES(header) ((uint32_t)(header))

/* The library turns handle 0 into one of these, by the entry point's meaning. */
#define STREAM_HANDLE_LEGACY 1
#define STREAM_HANDLE_PER_THREAD 2

/* RECORD_META and RECORD_ENVIRONMENT. */
typedef struct {
    record_header header;
    int64_t number;
    uint32_t is_number;
    char text[]; /* the key, NUL, the value, NUL */
} setting_record;

/* Zero stands for unknown. */
typedef struct {
    record_header header;
    int32_t ordinal;
    int32_t compute_major, compute_minor;
    int32_t sm_count, threads_per_sm, blocks_per_sm, registers_per_sm;
    int32_t shared_bytes_per_sm, reserved_shared_bytes, copy_engines;
    uint8_t uuid[16];
    char pci_bus_id[32]; /* the writer looks the link's speed up by it */
    char name[128];
} device_record;

typedef struct {
    record_header header;
    uint32_t thread; /* from 1, never reused */
    int32_t tid;
    char name[16];
    uint64_t routine; /* the function that it was started with, or 0 */
} thread_record;

typedef struct {
    record_header header;
    uint32_t api;
    uint32_t kind; /* call_kind */
    char name[];
} api_record;

/* Replaces earlier modules in its address range, for the stacks defined after it. */
typedef struct {
    record_header header;
    uint64_t bias, low, high;
    char path[];
} module_record;

/* Defines, or redefines, a launch's function key. */
typedef struct {
    record_header header;
    uint64_t key;
    uint64_t host_address; /* of the launch stub, to be looked up where there is no symbol */
    char symbol[];
} function_record;

typedef struct {
    record_header header;
    uint32_t use; /* DEVICE_RUNTIME_* */
    char symbol[];
} device_runtime_record;

typedef struct {
    record_header header;
    uint64_t function; /* a function_record's key */
    char uses[];       /* as in the table parameter_uses */
} parameter_uses_record;

/* Describes a stream whose creation may not have been seen; ignored for a known one, unless its
 * priority has changed. */
typedef struct {
    record_header header;
    uint64_t handle;
    uint32_t flags;
    int32_t priority;
    uint32_t is_change;
} stream_record;

/* A call is ENTER, any number of ARGUMENTS, then EXIT. One thread's calls never nest. */
typedef struct {
    record_header header;
    int64_t time_ns;
    uint64_t stack; /* a stack_record's key, or 0 */
    uint32_t thread;
    uint32_t api : 30;
    uint32_t is_named_by_stack : 1; /* a driver call, which an unseen runtime call may have made */
    uint32_t is_outside : 1;        /* of every window: its GPU records are not wanted */
} enter_record;

typedef struct {
    uint64_t address;
    uint64_t bytes; /* per row */
    uint64_t rows;  /* 0 for a plain range */
    uint64_t pitch;
    uint64_t allocation_address; /* as the driver reports it, or 0 */
    uint64_t allocation_bytes;
    uint32_t mode;   /* ACCESS_READ or ACCESS_WRITE */
    uint32_t memory; /* memory_kind; the writer tells registered from pinned */
} memory_range;

/* A word among a kernel's arguments that could be an address. The writer keeps those that point
 * into a live allocation. */
typedef struct {
    uint64_t address;
    uint32_t parameter;
    uint32_t offset;
} pointer_argument;

/* Sent before the call can block. A later one for the same call replaces it, since the driver
 * knows more than the runtime. Followed by the ranges, then the pointers. */
typedef struct {
    record_header header;
    uint32_t thread;
    uint32_t correlation; /* or 0; every id that a call shows here or at its exit leads to it */
    uint64_t context;     /* the handle, or 0 */
    uint64_t stream;      /* the handle, or 0 for a call that has none */
    uint64_t event;
    uint64_t function; /* a function_record's key */
    uint64_t address;  /* freed, registered, unregistered, mapped or unmapped */
    uint64_t value;    /* bytes for an allocation; else the call's own value or flags */
    int32_t device;    /* of the context, or -1 */
    int32_t priority;  /* of a new stream */
    uint32_t memory;   /* memory_kind of a new allocation */
    uint32_t flags;    /* those that only the library can know; the writer adds the rest */
    uint32_t range_count;
    uint32_t pointer_count;
} arguments_record;

typedef struct {
    record_header header;
    int64_t time_ns;
    int64_t tracer_ns;
    uint64_t created;       /* the new stream, event or allocation */
    uint64_t created_bytes; /* where only the result tells, as with a pitch; else 0 */
    uint64_t context;       /* for a call that made the context; else 0 */
    int32_t device;
    uint32_t thread;
    uint32_t correlation;
    int32_t result;
} exit_record;

/* The end of a host function that has only begun. Its whole record follows when it returns. */
#define STILL_RUNNING INT64_MAX

/* May arrive before its call's EXIT, or long after. Times are 0 where CUPTI has none. */
typedef struct {
    record_header header;
    int64_t start_ns, end_ns;
    uint64_t bytes;
    uint64_t graph_node;
    uint64_t function; /* a function_record's key */
    uint32_t correlation;
    uint32_t kind; /* operation_kind */
    int32_t device;
    uint32_t cupti_stream;
    int32_t channel; /* or -1; distinct for the device's compute and copy channels */
    uint32_t grid[3], block[3];
    uint32_t registers, shared_bytes, local_bytes;
    uint32_t source_memory, destination_memory; /* memory_kind */
} operation_record;

typedef struct {
    record_header header;
    int64_t start_ns, end_ns;
    uint32_t kind; /* overhead_kind */
    uint32_t correlation;
} overhead_record;

typedef struct {
    record_header header;
    int64_t start_ns, end_ns;
    uint64_t subject;
    int64_t amount; /* negative if there is none */
    uint32_t kind;  /* observation_kind */
} observation_record;

typedef struct {
    record_header header;
    int64_t time_ns;
    uint64_t stack; /* a stack_record's key, or 0 */
    uint32_t thread;
    uint32_t is_blocked;
} sample_record;

typedef struct {
    record_header header;
    int64_t time_ns;
    uint64_t address;
    uint64_t stack;    /* a stack_record's key, or 0 */
    int64_t issued_ns; /* when the copy's call began */
    uint32_t issuer;   /* that call's thread, or 0 if there is no copy */
    int32_t tid;       /* or 0 */
    uint32_t kind;     /* host_access_kind */
    uint32_t is_first;
} host_access_record;

typedef struct {
    record_header header;
    uint64_t node;
    uint64_t original; /* or 0 */
    uint32_t thread;   /* whose open call made the node, or 0 */
} graph_node_record;

typedef struct {
    record_header header;
    uint64_t source, target;
} graph_edge_record;

/* Without any, one window is open from the origin on. */
typedef enum {
    WINDOW_AWAITED, /* none is open at the origin */
    WINDOW_OPENS,
    WINDOW_RESTARTS, /* opens, and the earlier ones no longer count */
    WINDOW_ENDS_BY_DURATION,
    WINDOW_ENDS_BY_PROFILER_STOP,
    WINDOW_ENDS_BY_MAX_SIZE,
    WINDOW_ENDS_BY_OTHER_PROFILER,
    WINDOW_CHANGE_COUNT
} window_change;

typedef struct {
    record_header header;
    int64_t time_ns;
    uint32_t change; /* window_change */
} window_record;

/* An NVTX range begins, or began a while ago. */
typedef struct {
    record_header header;
    int64_t time_ns;
    uint64_t id;
    uint32_t thread; /* or 0 for a range that belongs to none */
    char name[];
} range_record;

typedef struct {
    record_header header;
    int64_t time_ns;
    uint64_t id;
} range_end_record;

/* Defines an NCCL communicator, or says more about it. */
typedef struct {
    record_header header;
    uint64_t hash;
    uint32_t key;       /* from 1, never reused */
    int32_t size, rank; /* or 0 and -1 */
    uint32_t is_shared; /* by several ranks of this process */
} communicator_record;

/* Sent when NCCL is asked, which is before the launch. What is unknown is -1. */
typedef struct {
    record_header header;
    int64_t time_ns;
    uint64_t stack; /* a stack_record's key, or 0 */
    int64_t sequence, bytes;
    uint32_t communicator; /* a communicator_record's key */
    uint32_t thread;
    uint32_t group;    /* counts the thread's groups; a call outside any is one of its own */
    uint32_t position; /* in the group, from 0 */
    int32_t peer;
    char function[];
} collective_record;

#endif
