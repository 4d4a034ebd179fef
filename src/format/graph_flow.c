/**
 * Each cycle is entered where most of its cost comes in, and searched from there by the heaviest
 * calls; the calls that lead back get no flow. Then, from the leaves up, each function's total is
 * divided among its callers. Those outside its cycle are served first, since only their costs are
 * not counted once for each turn of the recursion.
 */
#include "format/graph_flow.h"

#include <math.h>

/** Tools round their costs, so callers may miss this much of a total without one being unknown. */
#define ROUNDING_SHARE 0.001
#define NO_GROUP UINT32_MAX

struct visit {
    graph_node node;
    uint32_t next; // in `callees.items`
};

struct solver {
    const struct cost_graph *graph;
    struct graph_flow *flow;
    struct by_node callees;
    VEC(double) costs; // by arc
    u32_vec groups;    // by node: the entry of its cycle, or itself
    u32_vec ranks;     // by node: its position in the order
    VEC(bool) seen;
    VEC(struct visit) path;
    size_t settled_detours; // the rest wait for their cycle's entry
};

static void by_node_deinit(struct by_node *lists)
{
    vec_deinit(&lists->starts);
    vec_deinit(&lists->items);
}

void graph_flow_deinit(struct graph_flow *flow)
{
    vec_deinit(&flow->order);
    by_node_deinit(&flow->callers);
    by_node_deinit(&flow->self_costs);
    vec_deinit(&flow->totals);
    vec_deinit(&flow->unexplained);
    vec_deinit(&flow->flows);
    vec_deinit(&flow->detours);
    vec_deinit(&flow->ways_back);
}

static void solver_deinit(struct solver *solver)
{
    by_node_deinit(&solver->callees);
    vec_deinit(&solver->costs);
    vec_deinit(&solver->groups);
    vec_deinit(&solver->ranks);
    vec_deinit(&solver->seen);
    vec_deinit(&solver->path);
}

/** Lists `items` under the nodes that `owners` gives for them, keeping their order. */
static void list_by_node(const u32_vec *items, const u32_vec *owners, size_t node_count,
                         struct by_node *lists)
{
    VEC_RESIZE(&lists->starts, node_count + 1);
    VEC_RESIZE(&lists->items, items->count);
    VEC_EACH (owner, owners)
        lists->starts.items[*owner]++;
    for (size_t node = 0; node < node_count; node++)
        lists->starts.items[node + 1] += lists->starts.items[node];
    for (size_t i = owners->count; i-- > 0;)
        lists->items.items[--lists->starts.items[owners->items[i]]] = items->items[i];
}

static int compare_heaviest_first(const void *left, const void *right, void *context)
{
    const struct solver *solver = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = COMPARE(solver->costs.items[b], solver->costs.items[a]);
    if (!order)
        order = COMPARE(solver->graph->calls.items[b], solver->graph->calls.items[a]);
    return order ? order : COMPARE(a, b);
}

static void list_arcs(struct solver *solver)
{
    const struct cost_graph *graph = solver->graph;
    CLEANUP(vec_deinit) u32_vec arcs = {0};
    CLEANUP(vec_deinit) u32_vec callers = {0};
    CLEANUP(vec_deinit) u32_vec callees = {0};
    VEC_RESERVE(&arcs, graph->arcs.count);
    for (uint32_t i = 0; i < graph->arcs.count; i++)
        VEC_PUSH(&arcs, i);
    qsort_r(arcs.items, arcs.count, sizeof(*arcs.items), compare_heaviest_first, solver);
    VEC_EACH (arc, &arcs) {
        VEC_PUSH(&callers, graph->arcs.items[*arc].caller);
        VEC_PUSH(&callees, graph->arcs.items[*arc].callee);
    }
    list_by_node(&arcs, &callers, graph->functions.count, &solver->callees);
    list_by_node(&arcs, &callees, graph->functions.count, &solver->flow->callers);
}

static void list_self_costs(struct solver *solver, metric_id metric)
{
    const struct cost_graph *graph = solver->graph;
    CLEANUP(vec_deinit) u32_vec costs = {0};
    CLEANUP(vec_deinit) u32_vec nodes = {0};
    for (uint32_t i = 0; i < graph->place_costs.count; i++) {
        const struct graph_cost *cost = &graph->place_costs.items[i];
        if (cost->metric != metric)
            continue;
        VEC_PUSH(&costs, i);
        VEC_PUSH(&nodes, graph->places.items[cost->owner].node);
        solver->flow->totals.items[VEC_LAST(&nodes)] += (double)cost->cost;
    }
    list_by_node(&costs, &nodes, graph->functions.count, &solver->flow->self_costs);
}

/** Appends the unseen nodes that `start` reaches within its group, each after all below it. */
static void search_from(struct solver *solver, graph_node start, u32_vec *finished)
{
    const uint32_t *starts = solver->callees.starts.items;
    solver->seen.items[start] = true;
    VEC_PUSH(&solver->path, {start, starts[start]});
    while (solver->path.count) {
        struct visit *visit = &VEC_LAST(&solver->path);
        if (visit->next == starts[visit->node + 1]) {
            VEC_PUSH(finished, visit->node);
            solver->path.count--;
            continue;
        }
        graph_node callee =
            solver->graph->arcs.items[solver->callees.items.items[visit->next++]].callee;
        if (solver->seen.items[callee] ||
            solver->groups.items[callee] != solver->groups.items[start])
            continue;
        solver->seen.items[callee] = true;
        VEC_PUSH(&solver->path, {callee, starts[callee]});
    }
}

/** Kosaraju's second pass: what reaches `start` and has no group yet shares a cycle with it. */
static void gather_group(struct solver *solver, graph_node start, u32_vec *members)
{
    members->count = 0;
    VEC_PUSH(members, start);
    solver->groups.items[start] = start;
    for (size_t i = 0; i < members->count; i++) {
        graph_node member = members->items[i];
        EACH_OF_NODE (arc, &solver->flow->callers, member) {
            graph_node caller = solver->graph->arcs.items[*arc].caller;
            if (solver->groups.items[caller] != NO_GROUP)
                continue;
            solver->groups.items[caller] = start;
            solver->flow->ways_back.items[caller] = *arc;
            VEC_PUSH(members, caller);
        }
    }
}

static bool is_between_groups(const struct solver *solver, uint32_t position)
{
    struct graph_arc arc = solver->graph->arcs.items[position];
    return solver->groups.items[arc.caller] != solver->groups.items[arc.callee];
}

/** Chooses a group's entry, and notes there how much of its cost no caller accounts for. */
static graph_node choose_entry(struct solver *solver, const u32_vec *members)
{
    struct graph_flow *flow = solver->flow;
    graph_node entry = members->items[0];
    double most = -1, group_total = 0, group_paid = 0;
    VEC_EACH (member, members) {
        double total = flow->totals.items[*member], balance = total, paid = 0, calls = 0;
        EACH_OF_NODE (arc, &solver->callees, *member) {
            balance += solver->costs.items[*arc];
            total += is_between_groups(solver, *arc) ? solver->costs.items[*arc] : 0;
        }
        EACH_OF_NODE (arc, &flow->callers, *member) {
            balance -= solver->costs.items[*arc];
            paid += is_between_groups(solver, *arc) ? solver->costs.items[*arc] : 0;
            calls +=
                is_between_groups(solver, *arc) ? 1 + (double)solver->graph->calls.items[*arc] : 0;
        }
        group_total += total;
        group_paid += paid;
        // Calls only break a tie of costs. Where nothing comes in, the balance shows the start.
        double claim =
            paid + calls / (calls + 1) + (solver->graph->is_complete ? fmax(balance, 0) : 0);
        if (claim > most) {
            most = claim;
            entry = *member;
        }
    }
    if (solver->graph->is_complete && group_total - group_paid > group_total * ROUNDING_SHARE)
        flow->unexplained.items[entry] = group_total - group_paid;
    return entry;
}

static void find_order(struct solver *solver)
{
    size_t count = solver->graph->functions.count;
    CLEANUP(vec_deinit) u32_vec finished = {0};
    CLEANUP(vec_deinit) u32_vec members = {0};
    VEC_RESIZE(&solver->seen, count);
    VEC_RESIZE(&solver->ranks, count);
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(&solver->groups, NO_GROUP);
    for (graph_node node = 0; node < count; node++)
        if (!solver->seen.items[node])
            search_from(solver, node, &finished);
    memset(solver->seen.items, 0, count * sizeof(bool));
    while (finished.count) {
        graph_node node = finished.items[--finished.count];
        if (solver->groups.items[node] != NO_GROUP)
            continue;
        gather_group(solver, node, &members);
        graph_node entry = choose_entry(solver, &members);
        // Gathering it again names the group for its entry, and finds the ways back there.
        VEC_EACH (member, &members)
            solver->groups.items[*member] = NO_GROUP;
        gather_group(solver, entry, &members);
        members.count = 0;
        search_from(solver, entry, &members);
        while (members.count) {
            graph_node member = members.items[--members.count];
            solver->ranks.items[member] = (uint32_t)solver->flow->order.count;
            VEC_PUSH(&solver->flow->order, member);
        }
    }
}

/** The callers of a node that are outside its cycle, or those inside that come before it. */
struct caller_class {
    bool is_outside;
    double cost, calls;
};

static bool is_in_class(const struct solver *solver, uint32_t position, bool outside)
{
    struct graph_arc arc = solver->graph->arcs.items[position];
    return is_between_groups(solver, position) == outside &&
           solver->ranks.items[arc.caller] < solver->ranks.items[arc.callee];
}

static double calls_of(const struct solver *solver, uint32_t arc)
{
    return (double)MAX(solver->graph->calls.items[arc], 1);
}

static struct caller_class sum_class(const struct solver *solver, graph_node node, bool outside)
{
    struct caller_class class = {outside};
    EACH_OF_NODE (arc, &solver->flow->callers, node) {
        if (is_in_class(solver, *arc, outside)) {
            class.cost += solver->costs.items[*arc];
            class.calls += calls_of(solver, *arc);
        }
    }
    return class;
}

static void share_out(struct solver *solver, graph_node node, struct caller_class class,
                      double amount)
{
    struct graph_flow *flow = solver->flow;
    EACH_OF_NODE (arc, &flow->callers, node) {
        if (!is_in_class(solver, *arc, class.is_outside))
            continue;
        double share = class.cost > 0 ? solver->costs.items[*arc] / class.cost
                                      : calls_of(solver, *arc) / class.calls;
        flow->flows.items[*arc] = amount * share;
        flow->totals.items[solver->graph->arcs.items[*arc].caller] += amount * share;
    }
}

/** What an outside call cost beyond its callee's total went on through the cycle's entry. */
static void note_detours(struct solver *solver, graph_node node)
{
    struct graph_flow *flow = solver->flow;
    EACH_OF_NODE (arc, &flow->callers, node) {
        double excess = solver->costs.items[*arc] - flow->flows.items[*arc];
        if (is_between_groups(solver, *arc) && excess >= 1)
            VEC_PUSH(&flow->detours, {*arc, solver->groups.items[node], excess});
    }
}

static void divide_among_outside(struct solver *solver, graph_node node,
                                 struct caller_class outside)
{
    struct graph_flow *flow = solver->flow;
    double total = flow->totals.items[node], *unexplained = &flow->unexplained.items[node];
    double claimed = *unexplained + outside.cost;
    for (size_t i = solver->settled_detours; i < flow->detours.count; i++)
        claimed += flow->detours.items[i].flow;
    if (claimed <= 0) {
        *unexplained = outside.calls > 0 ? 0 : total;
        share_out(solver, node, outside, total);
        return;
    }
    *unexplained *= total / claimed;
    share_out(solver, node, outside, outside.cost * total / claimed);
    while (solver->settled_detours < flow->detours.count) {
        struct detour *detour = &flow->detours.items[solver->settled_detours++];
        detour->flow *= total / claimed;
        flow->totals.items[solver->graph->arcs.items[detour->arc].caller] += detour->flow;
    }
}

static void divide_total(struct solver *solver, graph_node node)
{
    double total = solver->flow->totals.items[node];
    struct caller_class outside = sum_class(solver, node, true),
                        inside = sum_class(solver, node, false);
    if (inside.calls <= 0) {
        divide_among_outside(solver, node, outside);
        return;
    }
    double owed = solver->graph->lacks_costs
                      ? total * outside.calls / (outside.calls + inside.calls)
                      : fmin(total, outside.cost);
    share_out(solver, node, outside, owed);
    share_out(solver, node, inside, total - owed);
    note_detours(solver, node);
}

void graph_flow_solve(const struct cost_graph *graph, metric_id metric, struct graph_flow *flow)
{
    CLEANUP(solver_deinit) struct solver solver = {graph, flow};
    VEC_RESIZE(&solver.costs, graph->arcs.count);
    VEC_RESIZE(&flow->flows, graph->arcs.count);
    VEC_RESIZE(&flow->ways_back, graph->functions.count);
    VEC_RESIZE(&flow->totals, graph->functions.count);
    VEC_RESIZE(&flow->unexplained, graph->functions.count);
    VEC_EACH (cost, &graph->arc_costs)
        if (cost->metric == metric)
            solver.costs.items[cost->owner] += (double)cost->cost;
    list_arcs(&solver);
    list_self_costs(&solver, metric);
    find_order(&solver);
    for (size_t i = flow->order.count; i-- > 0;)
        divide_total(&solver, flow->order.items[i]);
}
