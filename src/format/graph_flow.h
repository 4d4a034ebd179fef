/** How one metric's cost runs down a call graph, once its cycles have been opened. */
#pragma once

#include "format/cost_graph.h"

/** For each node, the positions of some arcs or costs, from `items[starts[node]]` on. */
struct by_node {
    u32_vec starts, items;
};

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name being declared.
#define EACH_OF_NODE(item, lists, node)                                             \
    for (const uint32_t *item = (lists)->items.items + (lists)->starts.items[node]; \
         item < (lists)->items.items + (lists)->starts.items[(node) + 1]; item++)
// NOLINTEND(bugprone-macro-parentheses)

/** Cost that comes into a cycle by `arc`, and runs along the ways back to the cycle's entry. */
struct detour {
    uint32_t arc;
    graph_node entry;
    double flow;
};

struct graph_flow {
    u32_vec order; // callers come before their callees, along every arc that has a flow
    struct by_node callers, self_costs;
    VEC(double) totals;         // by node: its own cost and the flows of its calls
    VEC(double) unexplained;    // by node: the part of its total that no caller accounts for
    VEC(double) flows;          // by arc
    VEC(struct detour) detours; // by entry, in the reverse of `order`
    u32_vec ways_back;          // by member of a cycle: its next arc towards the entry
};

/** `flow` starts zeroed. */
void graph_flow_solve(const struct cost_graph *graph, metric_id metric, struct graph_flow *flow);
void graph_flow_deinit(struct graph_flow *flow);
