#include "preload/graph.h"

#include "preload/call.h"
#include "preload/cupti_library.h"
#include "preload/driver.h"
#include "preload/producer.h"

#include <stdlib.h>

static uint64_t id_of(word node)
{
    uint64_t id = 0;
    if (!node || !cupti.cuptiGetGraphNodeId || cupti.cuptiGetGraphNodeId((CUgraphNode)node, &id))
        return 0;
    return id;
}

static void send_node(word node, word original, uint32_t thread)
{
    graph_node_record record = {.node = id_of(node), .original = id_of(original), .thread = thread};
    if (record.node)
        SEND(RECORD_GRAPH_NODE, record);
}

static void send_edge(uint64_t source, uint64_t target)
{
    graph_edge_record record = {.source = source, .target = target};
    if (source && target)
        SEND(RECORD_GRAPH_EDGE, record);
}

void graph_node_created(word node)
{
    send_node(node, 0, thread_in_capturable_call());
}

void graph_node_cloned(word node, word original)
{
    send_node(node, original, 0);
}

/* CUPTI does not say which way its dependency points, but a captured node follows older ones. */
void graph_nodes_linked(word one, word other)
{
    if (!thread_in_capturable_call())
        return;
    uint64_t first = id_of(one), second = id_of(other);
    send_edge(first < second ? first : second, first < second ? second : first);
}

void instantiates(description *d, word graph)
{
    if (!callbacks_are_live() || !has_succeeded(d))
        return;
    size_t count;
    word *nodes = query_graph_edges(graph, &count);
    for (size_t i = 0; nodes && i < count; i++)
        send_edge(id_of(nodes[i]), id_of(nodes[count + i]));
    free(nodes);
}
