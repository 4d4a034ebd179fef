/**
 * The call graph, pruned to what can be read. Every node can be reached from a true root: calls
 * through pruned functions become bridged edges, and an edge that is a node's only way in stays.
 */
#pragma once

#include "analysis/call_edges.h"

struct graph_limits {
    double node_share; // functions with less of the total are pruned
    double edge_share;
    size_t max_nodes;
    const char *root; // keep only what these functions call; NULL for everything
    const char *leaf; // keep only what calls these
    uint32_t depth;   // levels of calls below the roots; 0 for any
};

#define DEFAULT_GRAPH_LIMITS                                       \
    {                                                              \
        .node_share = 0.005, .edge_share = 0.001, .max_nodes = 100 \
    }

struct graph_node {
    function_id function; // 0 stands for all the roots that were pruned
    struct cost cost;     // within the part of the graph that `root` and `leaf` chose
};

struct call_graph {
    VEC(struct graph_node) nodes; // costliest first
    call_edge_vec edges;
    size_t pruned_nodes;
};

/** Fills an empty `graph`. Fails if `root` or `leaf` matches nothing. */
MUST_USE struct error *call_graph_build(const struct analysis *analysis,
                                        const struct graph_limits *limits,
                                        struct call_graph *graph);
void call_graph_deinit(struct call_graph *graph);
