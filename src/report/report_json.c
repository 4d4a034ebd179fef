#include "report/report.h"

#include "analysis/call_edges.h"
#include "analysis/function_search.h"
#include "analysis/hotspots.h"
#include "analysis/waits.h"
#include "report/json_values.h"

static json_t *frame_json(const struct analysis *analysis, frame_id id)
{
    struct cost_row row = cost_row_of_line(analysis, id, (struct cost){0});
    json_t *object = json_place(analysis, &row);
    json_object_set_new(object, "source", json_text(row.source));
    return object;
}

static json_t *hotspot_json(const struct analysis *analysis, const struct hotspot *spot)
{
    json_t *object = frame_json(analysis, spot->line.frame);
    json_object_set_new(object, "total", json_count(spot->cost));
    json_add_share(object, analysis, spot->cost);
    uint32_t partner_line = analysis->profile->frames.items[spot->partner.frame].line;
    json_object_set_new(object, "loop_line", json_count_or_null(partner_line));
    json_object_set_new(object, "calling", json_text(analysis_name(analysis, spot->library)));
    json_t *path = json_array();
    VEC_EACH (frame, &spot->path)
        json_array_append_new(path, frame_json(analysis, *frame));
    json_object_set_new(object, "path", path);
    return object;
}

static json_t *hotspots_json(const struct analysis *analysis)
{
    CLEANUP(hotspots_deinit) hotspot_vec hotspots = {0};
    hotspots_find(analysis, HOTSPOTS_SHOWN, &hotspots);
    json_t *list = json_array();
    VEC_EACH (spot, &hotspots)
        json_array_append_new(list, hotspot_json(analysis, spot));
    return list;
}

// A flat list with depths, since many parsers refuse deep nesting.
static json_t *tree_json(const struct analysis *analysis, double min_share)
{
    CLEANUP(call_tree_deinit) struct call_tree tree = {0};
    analysis_function_tree(analysis, &tree);
    json_t *list = json_array();
    for (struct tree_walk walk = {.tree = &tree}; tree_walk_next(&walk);) {
        const struct tree_node *node = &tree.nodes.items[walk.node];
        walk.skip_children = population_fraction(&analysis->population, node->total) < min_share;
        if (walk.skip_children)
            continue;
        struct cost_row row = cost_row_of_function(analysis, node->key);
        row.cost = (struct cost){node->self, node->total};
        row.calls = 0;
        json_t *object = json_row(analysis, &row);
        json_object_set_new(object, "depth", json_count(walk.depth - 1));
        json_array_append_new(list, object);
    }
    return list;
}

static void add_edge(json_t *list, const struct analysis *analysis, function_id other_end,
                     const struct call_edge *edge)
{
    if (!list)
        return;
    struct cost_row row = cost_row_of_function(analysis, other_end);
    row.cost.total = edge->cost;
    row.calls = edge->calls;
    json_t *object = json_row(analysis, &row);
    json_object_del(object, "self");
    json_object_set_new(object, "inlined", json_boolean(edge->inlined));
    json_array_append_new(list, object);
}

static json_t *matches_json(const struct analysis *analysis, const u32_vec *functions)
{
    CLEANUP(free_p) json_t **objects = xcalloc(analysis->functions.count, sizeof *objects);
    json_t *list = json_array();
    VEC_EACH (function, functions) {
        struct cost_row row = cost_row_of_function(analysis, *function);
        json_t *object = objects[*function] = json_row(analysis, &row);
        json_object_set_new(object, "callers", json_array());
        json_object_set_new(object, "callees", json_array());
        json_array_append_new(list, object);
    }
    CLEANUP(vec_deinit) call_edge_vec edges = {0};
    call_edges_find(analysis, &edges);
    VEC_EACH (edge, &edges) {
        add_edge(json_object_get(objects[edge->callee], "callers"), analysis, edge->caller, edge);
        add_edge(json_object_get(objects[edge->caller], "callees"), analysis, edge->callee, edge);
    }
    return list;
}

static json_t *waits_json(const struct analysis *analysis)
{
    CLEANUP(vec_deinit) wait_total_vec waits = {0};
    waits_by_reason(analysis, &waits);
    json_t *list = json_array();
    VEC_EACH (wait, &waits) {
        json_t *object = json_object();
        json_object_set_new(object, "reason", json_text(wait->reason));
        json_object_set_new(object, "total", json_count(wait->cost));
        json_add_share(object, analysis, wait->cost);
        json_array_append_new(list, object);
    }
    return list;
}

struct error *report_write_json(const struct analysis *analysis,
                                const struct report_request *request, FILE *out)
{
    CLEANUP(vec_deinit) cost_table table = {0};
    CLEANUP(vec_deinit) u32_vec functions = {0};
    TRY(cost_table_build(analysis, &request->table, &table));
    if (request->callers)
        TRY(function_search(analysis, request->callers, &functions));
    waits_describe_rows(analysis, &request->table, &table);

    json_t *report = json_heading(analysis), *rows = json_array();
    json_object_set_new(report, "waits", waits_json(analysis));
    VEC_EACH (row, &table)
        json_array_append_new(rows, json_row(analysis, row));
    json_object_set_new(report, "rows", rows);
    if (request->where_to_look)
        json_object_set_new(report, "where_to_look", hotspots_json(analysis));
    if (request->tree)
        json_object_set_new(report, "tree", tree_json(analysis, request->min_share));
    if (request->callers)
        json_object_set_new(report, "matches", matches_json(analysis, &functions));
    json_write_and_release(report, out);
    return NULL;
}
