/* The shared memory between libcuwhy.so and its writer, and how the writer is started. Both come
 * from one build, so nothing here is a stable interface.
 *
 * The ring is a nameless file: RING_CONTROL_BYTES of control block, then RING_DATA_BYTES of
 * records, which each side maps twice in a row so that no record is split. Many threads produce,
 * one consumes.
 *
 * A producer reserves space by compare-and-swap on `head`, stores the header with the size and
 * RECORD_PENDING, fills in the rest, and releases the header with the real type. The consumer
 * zeroes what it has read before it advances `tail`. So a producer that was killed half-way leaves
 * either zeroes or a pending header, and the consumer can step over both once the process is gone.
 *
 * The application holds an fcntl write lock on byte 0 of that file, which ends with its exit or
 * exec. The writer is LIBDIR/cuwhy/cuwhy-writer. It starts in its own session and the
 * application's directory, with the application's stderr, its environment less LD_PRELOAD and the
 * injection variables, and the descriptors below. */
#ifndef CUWHY_RING_H
#define CUWHY_RING_H

#include <stdatomic.h>
#include <stdint.h>

#define RING_CONTROL_BYTES ((uint64_t)1 << 16)
#define RING_DATA_BYTES ((uint64_t)1 << 24)
#define RING_MAX_RECORD_BYTES ((uint64_t)1 << 20)
#define RING_MAGIC UINT64_C(0x6375776879720001)

#define WRITER_FROM_LIBDIR "cuwhy/cuwhy-writer"
#define WRITER_RING_FD 3

/* `cuwhy run` names an empty file in this variable. The library opens it for appending, takes a
 * shared flock and passes it on as WRITER_MANIFEST_FD; the writer appends its trace's absolute
 * path and a NUL. An exclusive flock thus waits for every writer. A lone NUL, from either, stands
 * for a process whose tracing failed. */
#define RUN_MANIFEST_VARIABLE "CUWHY_RUN_MANIFEST"
#define WRITER_MANIFEST_FD 4

/* CLOCK_REALTIME nanoseconds at which `cuwhy run` began. A writer may replace a trace that is
 * older and not in use; it never replaces any other file. */
#define RUN_STARTED_VARIABLE "CUWHY_RUN_STARTED"

typedef enum {
    WRITER_STARTING,
    WRITER_RUNNING,
    WRITER_CLOSED, /* the trace is finished */
    WRITER_FAILED  /* it has said why on stderr, and the library stops recording in silence */
} writer_state;

typedef struct {
    _Alignas(128) _Atomic uint64_t head; /* bytes ever reserved */
    _Alignas(128) _Atomic uint64_t tail; /* bytes ever consumed */
    _Alignas(128) uint64_t magic;
    int64_t origin_ns;
    int32_t pid;
    int32_t parent_pid;
    char program[256];
    _Atomic uint32_t writer_state;
    _Atomic uint32_t dormant; /* CUDA has started but has not been used: no file yet */
    _Atomic uint32_t full;    /* set by the writer at CUWHY_MAX_SIZE: send no more calls */
    _Atomic uint32_t closing; /* set at exit or _exit: drain, close the trace, WRITER_CLOSED */
    _Alignas(128) _Atomic uint64_t heartbeat; /* the writer advances it while it is busy closing */
    _Atomic uint64_t dropped_calls;
    _Atomic uint64_t dropped_gpu_records;
} ring_control;

#endif
