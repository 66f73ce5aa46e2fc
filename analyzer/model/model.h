/* The model of one run: a graph of host calls and GPU work, and what each part of it cost.
 * docs/model.md explains it. The parts are built in this order:
 *
 *   holds.c      which calls held their thread, and on what
 *   threads.c    which calls waited for another thread
 *   graph.c      the graph; with a plan, the graph of the edited program
 *   settle.c     when the host first knew each call's work to be done
 *   sharing.c    each operation's work, with the slow-down from its neighbours taken out
 *   timing.c     the edge that released each operation, and each call's own time
 *   buffers.c    which calls conflict on memory, which an edit must keep in order
 *   replay.c     the times that a graph would run in */
#ifndef CUWHY_MODEL_MODEL_H
#define CUWHY_MODEL_MODEL_H

#include "model/graph.h"
#include "model/pool.h"
#include "trace/bulk.h"
#include "trace/sites.h"
#include "trace/trace.h"

/* The host's and the GPU's timestamps disagree by a few microseconds. */
#define CLOCK_TOLERANCE MICROSECONDS(20)
/* The longest that handing over from one step to the next normally takes. */
#define NORMAL_LATENCY MICROSECONDS(50)
/* A pause between calls of this length is the program's own work, and not just call overhead. */
#define HOST_WORK MICROSECONDS(200)

typedef enum {
    HOLD_NONE,
    HOLD_SYNC,      /* an explicit wait, or the end of a polling loop */
    HOLD_OWN_END,   /* until its own operation has ended */
    HOLD_OWN_START, /* until its own upload has been staged, which takes the stream's turn */
    HOLD_DRAIN,     /* until the device was idle, before doing its job */
    HOLD_QUEUE      /* until the command queue had room */
} hold_kind;

enum {
    FACT_LOADS = 1 << 0,        /* loaded a function or module */
    FACT_LOAD_FENCE = 1 << 1,   /* and that fenced the device */
    FACT_LOAD_DRAINED = 1 << 2, /* its HOLD_DRAIN was the load's doing */
    FACT_POLLING = 1 << 3,      /* a lap of a loop that only waits */
    FACT_JOINS = 1 << 4,        /* one of a run of waits that brings several streams together */
    FACT_HAS_LINKS = 1 << 5,
    FACT_AMID_WORK = 1 << 6, /* entered while earlier work was not known to be done */
    FACT_TRIMS = 1 << 7      /* a wait at whose end a memory pool handed its memory back */
};

typedef struct {
    nanos gap;               /* host time before it */
    nanos lead;              /* its own time before its work is submitted */
    nanos tail;              /* its own time after that, or after its wait */
    nanos waited;            /* the rest of its duration */
    uint32_t previous, next; /* in its thread */
    uint32_t settled_by;     /* the first call that proved its work done, or 0 */
    uint8_t hold;
    uint8_t facts;
} call_model;

/* What a call waited for, other than through the graph. Sorted by call. */
typedef enum {
    LINK_HAND_OFF,   /* began after another thread's call, in a pause that was a wait */
    LINK_LOCK,       /* stalled inside the driver until another thread's call returned */
    LINK_QUEUE,      /* source is the operation whose end made room */
    LINK_DEEP_QUEUE, /* the same, had the queue been four times as deep */
    LINK_RESULT      /* the host may read source's result from here on */
} link_kind;

typedef struct {
    uint32_t call, source;
    link_kind kind;
} host_link;

typedef struct {
    nanos body, tail; /* its work with the device to itself; the tail is a kernel's last wave */
    nanos lag;        /* from its release to its start */
    nanos delay;      /* how much earlier its own call and stream would have let it start */
    int32_t issue_delay,
        edge_delay;   /* from its call and from an edge, if they did not release it */
    uint32_t cause;   /* the operation whose progress released it, or 0 */
    uint32_t through; /* the call that put the releasing edge there */
    uint32_t demand;
    uint16_t pool;           /* 0: it competes for nothing */
    uint8_t release : 4;     /* edge_kind */
    uint8_t direct_edge : 4; /* the same, without looking through markers */
    uint8_t exhausted : 7;   /* the resource that it waited for */
    bool outlasted : 1;      /* its children were seen to hold its stream */
} op_model;

_Static_assert(EDGE_KIND_COUNT <= 16, "an op_model has four bits for an edge's kind");

typedef struct {
    uint32_t earlier, later; /* calls */
} conflict;

typedef enum { SPEED_FROM_TRACE, SPEED_FROM_LINK, SPEED_ASSUMED } speed_source;

typedef struct {
    double bytes_per_ns;
    speed_source source;
} link_speed;

typedef struct model {
    const trace *t;
    site_table sites;
    call_model *calls;
    op_model *ops;
    nanos *children; /* by operation: a bound on what it launched from the device; or NULL */
    nanos
        *room_at; /* by operation, while the model is built: when its pool last made room for it */
    VECTOR(host_link) links;
    graph graph;
    uint32_t *latest_op; /* by node: the operation that it was last waiting for, or is */
    index_list by_start; /* operations */
    VECTOR(demand) demands;
    uint32_t pool_count;
    link_speed (*pinned_speed)[2]; /* by device; up, down */

    VECTOR(conflict) conflicts; /* ordered in the program as it is; sorted by later */
    uint32_t *home;             /* by call: the stream of its buffer's producer or consumer, or 0 */
    uint8_t *lane;              /* by call: its chain within its stream, from 1; 0 if opaque */

    nanos first_start, last_end; /* of the judged GPU work; of the calls, in a trace without any */
    uint32_t first_work, last_work; /* calls */
    uint32_t working_streams, judged_ops;
    uint32_t recorded_until; /* the call from which on GPU records are missing */
    uint32_t holes;          /* those missing before it */
    nanos usual_edge_delay, usual_issue_delay;
} model;

enum { LANE_COUNT = 8 };

void model_build(model *m, const trace *t, const code_border *border);
void model_free(model *m);

void find_holds(model *m);
void find_thread_links(model *m);
void find_settlements(model *m);
void find_result_links(model *m);
void measure_sharing(model *m);
void measure_timing(model *m);
void find_conflicts(model *m);

void add_link(model *m, uint32_t index, uint32_t source, link_kind kind);
void sort_links(model *m);
/* Its links, which end where `call` changes; or NULL. */
const host_link *links_of(const model *m, uint32_t index);
uint32_t link_source(const model *m, uint32_t index, link_kind kind);

/* Where a call's work goes, by its operations or else by the memory that it names. */
operation_kind work_of_call(const trace *t, const call *c);
uint64_t bytes_of_call(const trace *t, const call *c);
bool is_pageable_copy(const trace *t, const call *c);
bool lacks_gpu_record(const trace *t, const call *c);
bool is_explicit_wait(const call *c);

enum { SCALAR_BYTES = 16 };

static inline nanos children_of(const model *m, uint32_t op)
{
    return m->children ? m->children[op] : 0;
}

/* When it let its stream go on. */
static inline nanos end_of_op(const model *m, uint32_t op)
{
    return m->t->ops.items[op].end + (m->children && m->ops[op].outlasted ? m->children[op] : 0);
}

static inline bool is_python_call(const model *m, uint32_t index)
{
    return m->t->frames.items[m->sites.sites.items[m->sites.of_call[index]].frame].python;
}

static inline bool has_gpu_times(const model *m)
{
    return m->last_work && m->judged_ops;
}

static inline nanos model_span(const model *m)
{
    return m->last_end - m->first_start;
}

#endif
