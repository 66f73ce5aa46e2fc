/* What graph.c and graph_launch.c share while they build a graph. */
#ifndef CUWHY_MODEL_BUILDER_H
#define CUWHY_MODEL_BUILDER_H

#include "model/model.h"

/* Edges are added first, and the node that they lead to after them. */
static inline void add_edge(graph *g, uint32_t source, edge_kind kind)
{
    if (source)
        PUSH(g->edges, (edge){source, (uint8_t)kind});
}

static inline uint32_t add_node(graph *g, uint32_t call_index, uint32_t op, uint32_t stream_index)
{
    uint32_t index = node_count(g);
    LAST(g->nodes) = (node){call_index, op, stream_index, LAST(g->nodes).first_edge};
    PUSH(g->nodes, (node){.first_edge = (uint32_t)g->edges.count});
    if (op)
        g->node_of_op[op] = index;
    return index;
}

typedef struct {
    uint32_t *ran_as;  /* by graph node: its node in the latest launch */
    uint32_t *visited; /* by graph node */
    index_list pending;
} launch_scratch;

/* Adds the operations of a graph launch or a batch after `entry`, and leaves an edge from each
 * for the marker that ends them. */
void add_launched_operations(graph *g, const trace *t, launch_scratch *scratch, uint32_t index,
                             uint32_t entry);

/* The captured call that an operation of a graph stands for, or 0. */
uint32_t captured_call(const trace *t, uint32_t op);

#endif
