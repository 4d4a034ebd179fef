#include "format/cost_graph.h"

#include "base/text.h"
#include "format/graph_flow.h"

/** A graph can have exponentially many paths, so light ones join their neighbours, down to this
 * many. */
#define MOST_PATHS 400000

/** One way of reaching a node. */
struct path {
    stack_id callers;
    uint32_t depth;
    double end; // of its share of the node's total, which follows those of the paths before it
};

struct range {
    size_t first, end;
};

struct estimate {
    struct cost_graph *graph;
    metric_id metric;
    struct graph_flow flow;
    VEC(struct path) paths;
    VEC(struct range) ranges; // by node: its paths
    double grain;             // the least cost that keeps a path of its own
    double fraction;
    long double spent; // so far, for counting whole samples
};

void cost_graph_deinit(struct cost_graph *graph)
{
    vec_deinit(&graph->functions);
    vec_deinit(&graph->places);
    vec_deinit(&graph->arcs);
    vec_deinit(&graph->calls);
    vec_deinit(&graph->place_costs);
    vec_deinit(&graph->arc_costs);
    hash_index_deinit(&graph->place_index);
    hash_index_deinit(&graph->arc_index);
    map_deinit(&graph->place_cost_ends);
    map_deinit(&graph->arc_cost_ends);
}

static void estimate_deinit(struct estimate *estimate)
{
    graph_flow_deinit(&estimate->flow);
    vec_deinit(&estimate->paths);
    vec_deinit(&estimate->ranges);
}

graph_node cost_graph_add_node(struct cost_graph *graph, function_id function)
{
    VEC_PUSH(&graph->functions, function);
    return (graph_node)graph->functions.count - 1;
}

static void add_cost(graph_cost_vec *costs, struct map *ends, struct graph_cost cost)
{
    if (!cost.cost)
        return;
    uint64_t *end = map_slot(ends, pair_key(cost.owner, cost.metric));
    if (*end) {
        costs->items[*end - 1].cost = saturating_add(costs->items[*end - 1].cost, cost.cost);
    } else {
        VEC_PUSH(costs, cost);
        *end = costs->count;
    }
}

void cost_graph_add_self(struct cost_graph *graph, struct graph_place place, metric_id metric,
                         uint64_t cost)
{
    uint32_t position = VEC_INTERN(&graph->places, &graph->place_index, &place);
    add_cost(&graph->place_costs, &graph->place_cost_ends,
             (struct graph_cost){position, metric, cost});
}

uint32_t cost_graph_add_calls(struct cost_graph *graph, struct graph_arc arc, uint64_t calls)
{
    uint32_t position = VEC_INTERN(&graph->arcs, &graph->arc_index, &arc);
    VEC_RESIZE(&graph->calls, graph->arcs.count);
    graph->calls.items[position] = saturating_add(graph->calls.items[position], calls);
    return position;
}

void cost_graph_add_arc_cost(struct cost_graph *graph, uint32_t arc, metric_id metric,
                             uint64_t cost)
{
    add_cost(&graph->arc_costs, &graph->arc_cost_ends, (struct graph_cost){arc, metric, cost});
}

static bool is_entry_point(const char *name)
{
    static const char *const names[] = {
        "main",  "_start", "start",   "__start",  ".__start",          "MAIN__",
        "clone", "clone3", "__clone", "__clone3", "__libc_start_main", FRAME_UNKNOWN_CALLER,
    };
    return span_is_one_of(span_of(name), names, ARRAY_SIZE(names));
}

static stack_id root_for(const struct estimate *estimate, graph_node node)
{
    const struct cost_graph *graph = estimate->graph;
    const uint32_t *starts = estimate->flow.callers.starts.items;
    bool is_root = graph->is_complete && graph->arcs.count && starts[node] == starts[node + 1];
    if (is_root || is_entry_point(profile_function_name(graph->reading->profile,
                                                        graph->functions.items[node])))
        return 0;
    return reading_root(graph->reading, FRAME_UNKNOWN_CALLER);
}

/** The path of a node that holds `point`, or else its last. */
static size_t path_at(const struct estimate *estimate, struct range range, double point)
{
    while (range.first + 1 < range.end) {
        size_t middle = range.first + (range.end - range.first - 1) / 2;
        if (estimate->paths.items[middle].end <= point)
            range.first = middle + 1;
        else
            range.end = middle + 1;
    }
    return range.first;
}

/** Light paths take turns to stand for their neighbours, so that none gains or loses in the sum. */
static double next_fraction(struct estimate *estimate)
{
    const double golden = 0.6180339887498949;
    estimate->fraction += estimate->fraction + golden < 1 ? golden : golden - 1;
    return estimate->fraction;
}

static stack_id extend(const struct estimate *estimate, stack_id stack, frame_id frame)
{
    struct profile *profile = estimate->graph->reading->profile;
    return profile_stack(profile, stack, profile_location_of(profile, &frame, 1));
}

static struct error *follow(const struct estimate *estimate, struct detour way, struct path *path)
{
    for (uint32_t position = way.arc;;) {
        struct graph_arc arc = estimate->graph->arcs.items[position];
        TRY(reading_check_depth(estimate->graph->reading, ++path->depth));
        path->callers = extend(estimate, path->callers, arc.frame);
        if (arc.callee == way.entry)
            return NULL;
        position = estimate->flow.ways_back.items[arc.callee];
    }
}

/** Gives a callee the paths of one caller, each with its share of the arc's flow. */
static struct error *inherit_paths(struct estimate *estimate, struct detour way, double *end)
{
    struct range range = estimate->ranges.items[estimate->graph->arcs.items[way.arc].caller];
    double flow = way.flow;
    if (range.first == range.end)
        return NULL;
    double whole = estimate->paths.items[range.end - 1].end;
    double step = estimate->grain / flow * whole;
    for (double from = 0; range.first < range.end;) {
        size_t last = path_at(estimate, range, from + step);
        double to = estimate->paths.items[last].end;
        double point = from + (to - from) * next_fraction(estimate);
        struct path path = estimate->paths.items[path_at(estimate, range, point)];
        *end += (to - from) / whole * flow;
        path.end = *end;
        TRY(follow(estimate, way, &path));
        VEC_PUSH(&estimate->paths, path);
        from = to;
        range.first = last + 1;
    }
    return NULL;
}

static struct error *find_paths(struct estimate *estimate, graph_node node)
{
    const struct graph_flow *flow = &estimate->flow;
    size_t first = estimate->paths.count;
    double end = flow->unexplained.items[node];
    if (end > 0)
        VEC_PUSH(&estimate->paths, {root_for(estimate, node), 1, end});
    EACH_OF_NODE (arc, &flow->callers, node)
        if (flow->flows.items[*arc] > 0)
            TRY(inherit_paths(estimate, (struct detour){*arc, node, flow->flows.items[*arc]},
                              &end));
    while (estimate->flow.detours.count && VEC_LAST(&flow->detours).entry == node) {
        struct detour detour = flow->detours.items[--estimate->flow.detours.count];
        if (detour.flow > 0)
            TRY(inherit_paths(estimate, detour, &end));
    }
    if (end <= 0 && flow->totals.items[node] > 0) {
        // Its callers' shares were too small for a double.
        estimate->paths.count = first;
        VEC_PUSH(&estimate->paths, {root_for(estimate, node), 1, 1});
    }
    estimate->ranges.items[node] = (struct range){first, estimate->paths.count};
    return NULL;
}

static void add_sample(struct estimate *estimate, stack_id stack, uint64_t weight)
{
    long double period = estimate->graph->period, before = estimate->spent;
    estimate->spent += weight;
    struct sample sample = {
        .weight = weight, .count = 1, .stack = stack, .metric = estimate->metric};
    if (period > 0)
        sample.count =
            saturating_round(estimate->spent / period) - saturating_round(before / period);
    profile_add_sample(estimate->graph->reading->profile, sample);
}

/** Deals the lines of a function out to its paths, in whole units and with none left over. */
static void add_self_costs(struct estimate *estimate, graph_node node)
{
    const struct cost_graph *graph = estimate->graph;
    struct range range = estimate->ranges.items[node];
    if (range.first == range.end)
        return;
    uint64_t self = 0, dealt = 0;
    EACH_OF_NODE (position, &estimate->flow.self_costs, node)
        self = saturating_add(self, graph->place_costs.items[*position].cost);
    long double scale = (long double)self / estimate->paths.items[range.end - 1].end;
    EACH_OF_NODE (position, &estimate->flow.self_costs, node) {
        struct graph_cost cost = graph->place_costs.items[*position];
        while (cost.cost) {
            const struct path *path = &estimate->paths.items[range.first];
            uint64_t due = saturating_round(path->end * scale);
            bool is_last = range.first + 1 == range.end;
            if (!is_last && due <= dealt) {
                range.first++;
                continue;
            }
            uint64_t weight = is_last ? cost.cost : MIN(cost.cost, due - dealt);
            add_sample(estimate,
                       extend(estimate, path->callers, graph->places.items[cost.owner].frame),
                       weight);
            cost.cost -= weight;
            dealt = saturating_add(dealt, weight);
        }
    }
}

static struct error *estimate_stacks(struct cost_graph *graph, metric_id metric)
{
    CLEANUP(estimate_deinit) struct estimate estimate = {graph, metric};
    graph_flow_solve(graph, metric, &estimate.flow);
    VEC_RESIZE(&estimate.ranges, graph->functions.count);
    VEC_EACH (total, &estimate.flow.totals)
        estimate.grain += *total * (double)graph->reading->profile->metrics.count / MOST_PATHS;
    VEC_EACH (node, &estimate.flow.order) {
        TRY(find_paths(&estimate, *node));
        add_self_costs(&estimate, *node);
    }
    for (uint32_t arc = 0; graph->lacks_costs && arc < graph->arcs.count; arc++)
        cost_graph_add_arc_cost(graph, arc, metric,
                                saturating_round(estimate.flow.flows.items[arc]));
    return NULL;
}

static struct arc profile_arc(const struct cost_graph *graph, uint32_t position)
{
    const struct profile *profile = graph->reading->profile;
    struct graph_arc arc = graph->arcs.items[position];
    const char *caller = profile_function_name(profile, graph->functions.items[arc.caller]);
    return (struct arc){.caller = text_equal(caller, FRAME_UNKNOWN_CALLER) ? 0 : arc.frame,
                        .callee = graph->functions.items[arc.callee],
                        .calls = graph->calls.items[position]};
}

struct error *cost_graph_finish(struct cost_graph *graph)
{
    struct profile *profile = graph->reading->profile;
    profile->stacks_estimated = true;
    for (metric_id metric = 0; metric < profile->metrics.count; metric++)
        TRY(estimate_stacks(graph, metric));
    CLEANUP(free_p) bool *is_listed = xcalloc(graph->arcs.count + 1, sizeof(bool));
    VEC_EACH (cost, &graph->arc_costs) {
        struct arc arc = profile_arc(graph, cost->owner);
        arc.calls = is_listed[cost->owner] ? 0 : arc.calls;
        arc.cost = cost->cost;
        arc.metric = cost->metric;
        VEC_PUSH(&profile->arcs, arc);
        is_listed[cost->owner] = true;
    }
    for (uint32_t i = 0; i < graph->arcs.count; i++)
        if (!is_listed[i])
            VEC_PUSH(&profile->arcs, profile_arc(graph, i));
    return NULL;
}
