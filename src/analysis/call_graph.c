#include "analysis/call_graph.h"

#include "analysis/function_search.h"

enum {
    MAX_EDGES_PER_NODE = 2, // of `max_nodes`; past this, nobody can follow the tangle
    PRUNED_ROOTS = 0,
};

struct marks {
    bool root, leaf, kept, reached;
};

struct builder {
    const struct analysis *analysis;
    const struct graph_limits *limits;
    struct marks *marks;     // by function
    struct call_tree chosen; // by function: the part that root, leaf and depth choose
    struct call_graph *graph;
};

static struct error *mark_ends(struct builder *builder)
{
    CLEANUP(vec_deinit) u32_vec roots = {0};
    CLEANUP(vec_deinit) u32_vec leaves = {0};
    if (builder->limits->root)
        TRY(function_search(builder->analysis, builder->limits->root, &roots));
    if (builder->limits->leaf)
        TRY(function_search(builder->analysis, builder->limits->leaf, &leaves));
    VEC_EACH (function, &roots)
        builder->marks[*function].root = true;
    VEC_EACH (function, &leaves)
        builder->marks[*function].leaf = true;
    return NULL;
}

/** What became of a node of the frame tree. */
struct placement {
    uint32_t level;  // 1 for a chosen root; 0 outside
    uint32_t node;   // in the chosen tree: itself, or past the depth limit its last shown caller
    uint32_t anchor; // where its samples end in the chosen tree; TREE_ROOT drops them
};

static void choose_part(struct builder *builder)
{
    const struct graph_limits *limits = builder->limits;
    const struct call_tree *frames = &builder->analysis->frames;
    CLEANUP(free_p) struct placement *places = xcalloc(frames->nodes.count, sizeof *places);
    for (uint32_t i = 1; i < frames->nodes.count; i++) {
        function_id function = analysis_node_function(builder->analysis, i);
        struct placement place = places[frames->nodes.items[i].parent];
        if (!place.level && limits->root && !builder->marks[function].root)
            continue;
        bool shown = !limits->depth || place.level <= limits->depth;
        place.level++;
        if (shown)
            place.node = call_tree_child(&builder->chosen, place.node, function);
        bool ends_here = !limits->leaf || builder->marks[function].leaf;
        if (ends_here)
            place.anchor = place.node;
        places[i] = place;
        struct tree_node *anchor = &builder->chosen.nodes.items[place.anchor];
        anchor->total += frames->nodes.items[i].self;
        anchor->self += shown && ends_here ? frames->nodes.items[i].self : 0;
    }
    call_tree_finish(&builder->chosen);
}

static int costliest_first(const void *left, const void *right)
{
    const struct graph_node *a = left, *b = right;
    if (a->cost.total != b->cost.total)
        return COMPARE(b->cost.total, a->cost.total);
    return a->cost.self != b->cost.self ? COMPARE(b->cost.self, a->cost.self)
                                        : COMPARE(a->function, b->function);
}

// A part of the graph can only be cut from stacks; the whole may have exact costs from arcs.
static bool shows_whole(const struct graph_limits *limits)
{
    return !limits->root && !limits->leaf && !limits->depth;
}

static void choose_nodes(struct builder *builder)
{
    struct call_graph *graph = builder->graph;
    CLEANUP(vec_deinit) cost_vec costs = {0};
    call_tree_costs_by_key(&builder->chosen, NULL, &costs);
    size_t seen = 0;
    for (function_id function = 1; function < costs.count; function++) {
        struct cost cost = costs.items[function];
        if (cost.total && shows_whole(builder->limits))
            cost = builder->analysis->functions.items[function];
        seen += cost.total > 0;
        if (cost.total > 0 && population_fraction(&builder->analysis->population, cost.total) >=
                                  builder->limits->node_share)
            VEC_PUSH(&graph->nodes, (struct graph_node){function, cost});
    }
    VEC_SORT(&graph->nodes, costliest_first);
    graph->nodes.count = MIN(graph->nodes.count, builder->limits->max_nodes);
    graph->pruned_nodes = seen - graph->nodes.count;
    VEC_EACH (node, &graph->nodes)
        builder->marks[node->function].kept = true;
}

// Gives each kept node of the chosen tree the number of the edge that enters it, counting from 1.
static uint32_t *number_edges(struct builder *builder, call_edge_vec *edges)
{
    const struct tree_node *nodes = builder->chosen.nodes.items;
    size_t count = builder->chosen.nodes.count;
    uint32_t *groups = xcalloc(count, sizeof *groups);
    CLEANUP(free_p) function_id *last_kept = xcalloc(count, sizeof *last_kept);
    CLEANUP(map_deinit) struct map direct = {0};
    CLEANUP(map_deinit) struct map bridged = {0};
    for (uint32_t i = 1; i < count; i++) {
        struct call_edge edge = {.caller = last_kept[nodes[i].parent], .callee = nodes[i].key};
        struct marks *marks = &builder->marks[edge.callee];
        last_kept[i] = marks->kept ? edge.callee : edge.caller;
        if (!marks->kept || !nodes[i].total)
            continue;
        if (nodes[i].parent == TREE_ROOT) {
            marks->reached = true;
            continue;
        }
        edge.bridged = !builder->marks[nodes[nodes[i].parent].key].kept;
        uint64_t *number =
            map_slot(edge.bridged ? &bridged : &direct, pair_key(edge.caller, edge.callee));
        if (!*number) {
            VEC_PUSH(edges, edge);
            *number = edges->count;
        }
        groups[i] = (uint32_t)*number;
    }
    return groups;
}

static void measure_edges(struct builder *builder, call_edge_vec *edges)
{
    CLEANUP(free_p) uint32_t *groups = number_edges(builder, edges);
    CLEANUP(vec_deinit) cost_vec costs = {0};
    call_tree_costs(&builder->chosen, groups, &costs);
    for (uint32_t i = 0; i < edges->count; i++)
        edges->items[i].cost = cost_at(&costs, i + 1).total;
    call_edges_sort(edges);
}

// Grows a spanning tree from the roots, always along the costliest edge to a node not yet reached.
static void keep_ways_in(struct builder *builder, const call_edge_vec *edges, bool *kept)
{
    struct marks *marks = builder->marks;
    marks[PRUNED_ROOTS].reached = true;
    for (size_t i = 0; i < edges->count;) {
        const struct call_edge *edge = &edges->items[i];
        if (marks[edge->caller].reached && !marks[edge->callee].reached) {
            kept[i] = marks[edge->callee].reached = true;
            i = 0;
        } else {
            i++;
        }
    }
}

static void choose_edges(struct builder *builder)
{
    struct call_graph *graph = builder->graph;
    CLEANUP(vec_deinit) call_edge_vec edges = {0};
    measure_edges(builder, &edges);
    CLEANUP(free_p) bool *kept = xcalloc(edges.count, sizeof *kept);
    keep_ways_in(builder, &edges, kept);

    bool has_pruned_roots = false;
    for (size_t i = 0; i < edges.count; i++) {
        double share = population_fraction(&builder->analysis->population, edges.items[i].cost);
        bool wanted = share >= builder->limits->edge_share &&
                      i < MAX_EDGES_PER_NODE * builder->limits->max_nodes;
        if (kept[i] || wanted) {
            VEC_PUSH(&graph->edges, edges.items[i]);
            has_pruned_roots |= edges.items[i].caller == PRUNED_ROOTS;
        }
    }
    if (has_pruned_roots)
        VEC_PUSH(&graph->nodes, (struct graph_node){.function = PRUNED_ROOTS});
}

static void describe_direct_edges(const struct analysis *analysis, bool whole, call_edge_vec *edges)
{
    CLEANUP(map_deinit) struct map positions = {0};
    for (size_t i = 0; i < edges->count; i++) {
        if (!edges->items[i].bridged)
            *map_slot(&positions, pair_key(edges->items[i].caller, edges->items[i].callee)) = i;
    }
    CLEANUP(vec_deinit) call_edge_vec known = {0};
    call_edges_find(analysis, &known);
    VEC_EACH (edge, &known) {
        const uint64_t *position = map_find(&positions, pair_key(edge->caller, edge->callee));
        if (position) {
            if (whole)
                edges->items[*position].cost = edge->cost;
            edges->items[*position].calls = edge->calls;
            edges->items[*position].inlined = edge->inlined;
        }
    }
}

struct error *call_graph_build(const struct analysis *analysis, const struct graph_limits *limits,
                               struct call_graph *graph)
{
    CLEANUP(free_p) struct marks *marks = xcalloc(analysis->functions.count, sizeof *marks);
    struct builder builder = {
        .analysis = analysis, .limits = limits, .marks = marks, .graph = graph};
    TRY(mark_ends(&builder));
    call_tree_init(&builder.chosen);
    choose_part(&builder);
    choose_nodes(&builder);
    choose_edges(&builder);
    describe_direct_edges(analysis, shows_whole(limits), &graph->edges);
    call_tree_deinit(&builder.chosen);
    return NULL;
}

void call_graph_deinit(struct call_graph *graph)
{
    vec_deinit(&graph->nodes);
    vec_deinit(&graph->edges);
}
