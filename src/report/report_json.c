#include "report/report.h"

#include <math.h>

#include "analysis/call_edges.h"
#include "analysis/function_search.h"
#include "analysis/hotspots.h"
#include "profile/facts.h"
#include "report/json_values.h"

static void add_share(json_t *object, const struct analysis *analysis, uint64_t cost)
{
    struct share share = population_share(&analysis->population, cost);
    struct interval bounds = share.exact ? (struct interval){NAN, NAN} : share.bounds;
    json_object_set_new(object, "share", json_finite(share.value));
    json_object_set_new(object, "share_low", json_finite(bounds.low));
    json_object_set_new(object, "share_high", json_finite(bounds.high));
    json_object_set_new(object, "speedup", json_finite(speedup_without(share.value)));
    json_object_set_new(object, "speedup_low", json_finite(speedup_without(bounds.low)));
    json_object_set_new(object, "speedup_high", json_finite(speedup_without(bounds.high)));
}

static json_t *place_json(const struct analysis *analysis, const struct cost_row *row)
{
    json_t *object = json_object();
    json_object_set_new(object, "name", json_text(row->name));
    if (row->function)
        json_object_set_new(object, "full_name",
                            json_text(profile_function_name(analysis->profile, row->function)));
    json_object_set_new(object, "module", json_text(row->module));
    json_object_set_new(object, "file", json_text(row->file));
    json_object_set_new(object, "line", json_count_or_null(row->line));
    return object;
}

static json_t *row_json(const struct analysis *analysis, const struct cost_row *row)
{
    json_t *object = place_json(analysis, row);
    if (row->pid)
        json_object_set_new(object, "pid", json_count(row->pid));
    if (row->tid)
        json_object_set_new(object, "tid", json_count(row->tid));
    json_object_set_new(object, "self", json_count(row->cost.self));
    json_object_set_new(object, "total", json_count(row->cost.total));
    add_share(object, analysis, row->cost.total);
    json_object_set_new(object, "calls", json_count_or_null(row->calls));
    return object;
}

static json_t *frame_json(const struct analysis *analysis, frame_id id)
{
    const struct frame *frame = &analysis->profile->frames.items[id];
    struct cost_row row = cost_row_of_function(analysis, frame->function);
    row.file = profile_text(analysis->profile, frame->file);
    row.line = frame->line;
    json_t *object = place_json(analysis, &row);
    const char *source = profile_source_line(analysis->profile, frame->file, frame->line);
    json_object_set_new(object, "source", json_text(source));
    return object;
}

static json_t *hotspot_json(const struct analysis *analysis, const struct hotspot *spot)
{
    json_t *object = frame_json(analysis, spot->line.frame);
    json_object_set_new(object, "total", json_count(spot->cost));
    add_share(object, analysis, spot->cost);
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
        json_t *object = row_json(analysis, &row);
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
    json_t *object = row_json(analysis, &row);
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
        json_t *object = objects[*function] = row_json(analysis, &row);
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

static json_t *heading_json(const struct analysis *analysis)
{
    const struct population *population = &analysis->population;
    json_t *report = json_object();
    json_add_extent(report, analysis);
    json_object_set_new(report, "effective_samples",
                        json_finite(population->exact ? NAN : population->effective));
    json_object_set_new(report, "exact", json_boolean(population->exact));
    json_object_set_new(report, "stacks_estimated",
                        json_boolean(analysis->profile->stacks_estimated));
    json_object_set_new(report, "lost_samples",
                        json_count(profile_counter(analysis->profile, COUNTER_LOST)));
    json_object_set_new(report, "warnings", json_warnings(analysis));
    return report;
}

struct error *report_write_json(const struct analysis *analysis,
                                const struct report_request *request, FILE *out)
{
    CLEANUP(vec_deinit) cost_table table = {0};
    CLEANUP(vec_deinit) u32_vec functions = {0};
    TRY(cost_table_build(analysis, &request->table, &table));
    if (request->callers)
        TRY(function_search(analysis, request->callers, &functions));

    json_t *report = heading_json(analysis), *rows = json_array();
    VEC_EACH (row, &table)
        json_array_append_new(rows, row_json(analysis, row));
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
