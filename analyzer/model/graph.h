/* The dependency graph of the GPU's side. Nodes are in the order of their calls, and edges only
 * point back, so that order is a topological one. A node is an operation, or a marker that takes
 * no time: an event, a wait, a fence, a join, or work for which there is no GPU record. */
#ifndef CUWHY_MODEL_GRAPH_H
#define CUWHY_MODEL_GRAPH_H

#include "model/edits.h"
#include "trace/trace.h"

/* What an operation can be waiting for. */
#define EDGE_KINDS(X) \
    X(EDGE_ISSUE, "call")           /* its own call */ \
    X(EDGE_STREAM, "stream-order")  /* earlier work in its stream */ \
    X(EDGE_LEGACY, "legacy-fence")  /* the default stream's fence */ \
    X(EDGE_DEVICE, "device-fence")  /* a peer copy, or an event of a whole context */ \
    X(EDGE_EVENT, "event")          /* an event */ \
    X(EDGE_GRAPH, "graph")          /* an earlier graph node */ \
    X(EDGE_VALUE, "value")          /* a word that another stream writes */ \
    X(EDGE_JOIN, "join")            /* other streams */ \
    X(EDGE_BUFFER, "buffer")        /* earlier work on its buffer */ \
    X(EDGE_INFERRED, "inferred")    /* earlier work of the same call */ \
    X(EDGE_LOAD, "load-fence")      /* a lazy load */ \
    X(EDGE_EARLY, "programmatic")   /* its predecessor's trigger */ \
    X(EDGE_QUEUE, "hardware-queue") /* a shared hardware queue */ \
    X(EDGE_ENGINE, "engine")        /* a busy copy engine or callback thread */ \
    X(EDGE_CAPACITY, "sm-capacity") /* room on the SMs */

typedef enum { EDGE_KINDS(CUWHY_ENUMERATOR) EDGE_KIND_COUNT } edge_kind;

/* Guaranteed edges prove order. The others only explain a delay. */
static inline bool is_guaranteed(edge_kind kind)
{
    return kind != EDGE_INFERRED && kind != EDGE_LOAD && kind != EDGE_QUEUE &&
           kind != EDGE_ENGINE && kind != EDGE_CAPACITY;
}

/* These release their target when the source starts, and the others when it ends. */
static inline bool follows_start(edge_kind kind)
{
    return kind == EDGE_EARLY || kind == EDGE_QUEUE;
}

/* Packed, since a long trace has several copies of tens of millions. */
typedef struct __attribute__((packed)) {
    uint32_t source;
    uint8_t kind;
} edge;

typedef struct {
    uint32_t call, op;
    uint32_t stream; /* beyond the trace's streams, one that an edit added */
    uint32_t first_edge;
} node;

typedef struct {
    VECTOR(node) nodes; /* node 0 is none, and a last one only ends the edges */
    VECTOR(edge) edges;
    uint32_t *node_of_op;
    uint32_t *work_node; /* by call: done when all that it put into its stream is */
    uint32_t *wait_node; /* by call: what it waits for or, as a query, proves done */
} graph;

#define EACH_EDGE(item, g, index) \
    for (const edge *item = (g)->edges.items + (g)->nodes.items[index].first_edge; \
         item < (g)->edges.items + (g)->nodes.items[(index) + 1].first_edge; item++)

static inline uint32_t node_count(const graph *g)
{
    return (uint32_t)g->nodes.count - 1;
}

struct model;

/* With no plan, the graph of the program as it ran, which reads the holds. A plan needs the whole
 * model. */
graph graph_build(const struct model *m, const edit_set *plan);
void graph_free(graph *g);

#endif
