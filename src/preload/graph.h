/* CUDA graphs' nodes and edges, under the ids that CUPTI's activity records use. */
#ifndef CUWHY_PRELOAD_GRAPH_H
#define CUWHY_PRELOAD_GRAPH_H

#include "preload/describe.h"

void graph_node_created(word node);
void graph_node_cloned(word node, word original);
void graph_nodes_linked(word one, word other);

/* Sends all of the graph's edges, however they were made. */
void instantiates(description *d, word graph);

#endif
