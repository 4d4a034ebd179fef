/**
 * A profile that holds a call graph and no stacks. Its self costs and arcs are kept exactly. Its
 * stacks are an estimate, which takes every call of a function to cost alike wherever it came from.
 */
#pragma once

#include "format/reading.h"

typedef uint32_t graph_node; // a position in `functions`; a function may have several

struct graph_arc {
    graph_node caller, callee;
    frame_id frame; // in the caller
};

struct graph_place {
    graph_node node;
    frame_id frame;
};

/** A cost of one place or arc. There may be several, which add up. */
struct graph_cost {
    uint32_t owner;
    metric_id metric;
    uint64_t cost;
};

typedef VEC(struct graph_cost) graph_cost_vec;

/** Set `reading` and what else is known, and zero the rest. */
struct cost_graph {
    struct reading *reading;
    bool is_complete;   // every call was traced: what nothing calls is a root, and costs add up
    bool lacks_costs;   // arcs have only counts, so their costs are estimated too
    long double period; // the cost of one sample, or 0 if nothing was sampled

    u32_vec functions;
    VEC(struct graph_place) places;
    VEC(struct graph_arc) arcs;
    u64_vec calls; // by arc
    graph_cost_vec place_costs, arc_costs;
    struct hash_index place_index, arc_index;
    struct map place_cost_ends, arc_cost_ends;
};

void cost_graph_deinit(struct cost_graph *graph);

graph_node cost_graph_add_node(struct cost_graph *graph, function_id function);

void cost_graph_add_self(struct cost_graph *graph, struct graph_place place, metric_id metric,
                         uint64_t cost);

/** Returns the arc's position, for cost_graph_add_arc_cost(). */
uint32_t cost_graph_add_calls(struct cost_graph *graph, struct graph_arc arc, uint64_t calls);

void cost_graph_add_arc_cost(struct cost_graph *graph, uint32_t arc, metric_id metric,
                             uint64_t cost);

/** Fills the profile with the arcs, and with samples for each of its metrics. */
MUST_USE struct error *cost_graph_finish(struct cost_graph *graph);
