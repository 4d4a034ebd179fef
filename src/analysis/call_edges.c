#include "analysis/call_edges.h"

static int costliest_first(const void *left, const void *right)
{
    const struct call_edge *a = left, *b = right;
    if (a->cost != b->cost)
        return COMPARE(b->cost, a->cost);
    if (a->calls != b->calls)
        return COMPARE(b->calls, a->calls);
    return COMPARE(pair_key(a->caller, a->callee), pair_key(b->caller, b->callee));
}

void call_edges_sort(call_edge_vec *edges)
{
    VEC_SORT(edges, costliest_first);
}

// The edge's position plus one. It is added if new.
static uint32_t edge_number(call_edge_vec *edges, struct map *numbers, struct call_edge edge)
{
    uint64_t *number = map_slot(numbers, pair_key(edge.caller, edge.callee));
    if (!*number) {
        VEC_PUSH(edges, edge);
        *number = edges->count;
    }
    return (uint32_t)*number;
}

static void add_sampled_edges(const struct analysis *analysis, call_edge_vec *edges,
                              struct map *numbers)
{
    const struct call_tree *tree = &analysis->frames;
    CLEANUP(free_p) uint32_t *groups = xcalloc(tree->nodes.count, sizeof *groups);
    for (uint32_t i = 1; i < tree->nodes.count; i++) {
        const struct tree_node *node = &tree->nodes.items[i];
        if (node->parent == TREE_ROOT)
            continue;
        struct call_edge edge = {.caller = analysis_node_function(analysis, node->parent),
                                 .callee = analysis_node_function(analysis, i),
                                 .inlined = analysis->profile->frames.items[node->key].inlined};
        groups[i] = edge_number(edges, numbers, edge);
        edges->items[groups[i] - 1].inlined &= edge.inlined;
    }
    CLEANUP(vec_deinit) cost_vec costs = {0};
    call_tree_costs(tree, groups, &costs);
    for (uint32_t i = 0; i < edges->count; i++)
        edges->items[i].cost = cost_at(&costs, i + 1).total;
}

void call_edges_find(const struct analysis *analysis, call_edge_vec *edges)
{
    CLEANUP(map_deinit) struct map numbers = {0};
    add_sampled_edges(analysis, edges, &numbers);
    CLEANUP(map_deinit) struct map exact_costs = {0};
    VEC_EACH (arc, &analysis->profile->arcs) {
        bool exact = analysis_arc_is_exact(analysis, arc);
        if (!arc->caller || !(arc->calls || exact))
            continue;
        struct call_edge edge = {.caller = analysis->function_of_frame.items[arc->caller],
                                 .callee = arc->callee};
        uint32_t number = edge_number(edges, &numbers, edge);
        edges->items[number - 1].calls += arc->calls;
        if (exact)
            *map_slot(&exact_costs, number) += arc->cost;
    }
    VEC_EACH (cost, &exact_costs.entries)
        edges->items[cost->key - 1].cost = MIN(cost->value, analysis->population.total);
    call_edges_sort(edges);
}
