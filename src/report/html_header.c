#include "report/html_header.h"

#include "analysis/call_edges.h"
#include "base/text.h"
#include "profile/facts.h"
#include "report/fit.h"
#include "report/html_summary.h"
#include "report/quantity.h"

enum {
    PAYLOAD_VERSION = 1
};

static void set(json_t *object, const char *key, json_t *value)
{
    json_object_set_new(object, key, value);
}

static json_t *amount(uint64_t value)
{
    return json_integer((json_int_t)MIN(value, (uint64_t)INT64_MAX));
}

// The costs that a call graph states, which the stacks estimated from it only come near.
static json_t *stated_json(struct html_tables *tables, const struct analysis *analysis)
{
    if (!analysis->arcs_have_costs)
        return json_null();
    const struct profile *profile = analysis->profile;
    json_t *totals = json_array(), *calls = json_array();
    for (function_id id = 1; id < profile->functions.count; id++) {
        uint64_t total = analysis->functions.items[id].total;
        if (total)
            json_array_append_new(
                totals, json_pack("[oo]", amount(html_tables_function(tables, profile, id)),
                                  amount(total)));
    }
    CLEANUP(vec_deinit) call_edge_vec edges = {0};
    call_edges_find(analysis, &edges);
    VEC_EACH (edge, &edges) {
        json_t *caller = amount(html_tables_function(tables, profile, edge->caller));
        json_t *callee = amount(html_tables_function(tables, profile, edge->callee));
        json_array_append_new(calls, json_pack("[ooo]", caller, callee, amount(edge->cost)));
    }
    return json_pack("{so so}", "totals", totals, "calls", calls);
}

// Which series add up to the metric, and how much of it one observation leaves to chance.
static json_t *measured_json(struct html_tables *tables, const struct analysis *analysis,
                             size_t first_series)
{
    const struct metric_view *view = &analysis->metric;
    const struct population *population = &analysis->population;
    json_t *series = json_array();
    json_array_append_new(series, amount(first_series + view->first));
    if (view->second != view->first)
        json_array_append_new(series, amount(first_series + view->second));
    bool sampled = !population->exact && population->effective > 0;
    double grain = sampled ? (double)population->total / population->effective : 0;
    return json_pack("{so sb sf so}", "series", series, "counts", view->counts, "grain", grain,
                     "stated", stated_json(tables, analysis));
}

static json_t *base_json(struct html_tables *tables, const struct metric_view *shown)
{
    const struct profile *base = tables->sides[SIDE_BASE].profile;
    if (!base)
        return json_null();
    struct metric_view view;
    CLEANUP(error_destroy_p) struct error *missing = profile_metric_view(base, shown->name, &view);
    if (missing || !text_equal(view.unit, shown->unit))
        return json_null();
    CLEANUP(analysis_destroy_p) struct analysis *analysis = analysis_create(base, &view, true);
    return measured_json(tables, analysis, tables->sides[SIDE_SHOWN].profile->metrics.count);
}

static json_t *metric_json(struct html_tables *tables, const struct metric_view *view)
{
    // The page takes its names from `tables`, so none need be shortened here.
    CLEANUP(analysis_destroy_p)
    struct analysis *analysis = analysis_create(tables->sides[SIDE_SHOWN].profile, view, true);
    json_t *metric = measured_json(tables, analysis, 0);
    set(metric, "name", html_json_text(view->name));
    set(metric, "unit", html_json_text(view->unit));
    set(metric, "exact", json_boolean(view->flags & METRIC_EXACT));
    set(metric, "snapshot", json_boolean(view->flags & METRIC_SNAPSHOT));
    set(metric, "hasSpeedup", json_boolean(metric_has_speedup(view)));
    set(metric, "total", amount(analysis->population.total));
    set(metric, "base", base_json(tables, view));
    set(metric, "leads", html_json_leads(tables, analysis));
    set(metric, "warnings", html_json_warnings(analysis));
    return metric;
}

static json_t *metrics_json(struct html_tables *tables, const char *first)
{
    CLEANUP(vec_deinit) metric_view_vec views = {0};
    profile_metric_views(tables->sides[SIDE_SHOWN].profile, &views);
    json_t *metrics = json_array();
    VEC_EACH (view, &views) {
        size_t place = first && text_equal(view->name, first) ? 0 : json_array_size(metrics);
        json_array_insert_new(metrics, place, metric_json(tables, view));
    }
    return metrics;
}

static json_t *arcs_json(struct html_tables *tables)
{
    const struct profile *profile = tables->sides[SIDE_SHOWN].profile;
    json_t *arcs = json_array();
    VEC_EACH (arc, &profile->arcs) {
        if (!arc->calls)
            continue;
        function_id from = profile->frames.items[arc->caller].function;
        json_int_t caller = from ? (json_int_t)html_tables_function(tables, profile, from) : -1;
        json_int_t callee = html_tables_function(tables, profile, arc->callee);
        json_array_append_new(arcs, json_pack("[IIo]", caller, callee, amount(arc->calls)));
    }
    return arcs;
}

static json_t *functions_json(const struct html_tables *tables)
{
    json_t *functions = json_array();
    VEC_EACH (function, &tables->functions) {
        bool shortened = !text_equal(function->name, function->full_name);
        json_array_append_new(functions,
                              json_pack("[ooIiI]", html_json_text(function->name),
                                        html_json_text(shortened ? function->full_name : ""),
                                        (json_int_t)function->module, (int)function->origin,
                                        (json_int_t)function->namesakes));
    }
    return functions;
}

static json_t *strings_json(const struct interner *strings)
{
    json_t *list = json_array();
    VEC_EACH (string, &strings->strings)
        json_array_append_new(list, html_json_text(string->text));
    return list;
}

static json_t *source_lines_json(const struct html_tables *tables)
{
    const struct profile *profile = tables->sides[SIDE_SHOWN].profile;
    json_t *lines = json_array();
    VEC_EACH (line, &profile->source_lines) {
        const char *path = profile_text(profile, line->file);
        uint32_t file;
        if (!interner_find(&tables->files, path, strlen(path), &file))
            continue;
        CLEANUP(buffer_deinit) struct buffer text = {0};
        buffer_append_untabbed(&text, profile_text(profile, line->text));
        json_array_append_new(lines, json_pack("[IIo]", (json_int_t)file, (json_int_t)line->line,
                                               html_json_text(buffer_text(&text))));
    }
    return lines;
}

static json_t *threads_json(const struct html_tables *tables)
{
    const struct profile *profile = tables->sides[SIDE_SHOWN].profile;
    json_t *threads = json_array();
    VEC_EACH (thread, &tables->threads) {
        json_t *object =
            json_pack("{so so}", "pid", amount(thread->pid), "tid", amount(thread->tid));
        set(object, "name", html_json_text(profile_text(profile, thread->name)));
        set(object, "process", html_json_text(profile_text(profile, thread->process_name)));
        json_array_append_new(threads, object);
    }
    return threads;
}

static json_t *label_sets_json(const struct html_tables *tables)
{
    json_t *sets = json_array();
    VEC_EACH (each, &tables->label_sets) {
        const struct profile *profile = each->profile;
        json_t *pairs = json_array();
        for (labels_id id = each->labels; id; id = profile->labels.items[id].parent) {
            const struct label_node *label = &profile->labels.items[id];
            json_array_append_new(
                pairs, json_pack("[oo]", html_json_text(profile_text(profile, label->key)),
                                 html_json_text(profile_text(profile, label->value))));
        }
        json_array_append_new(sets, pairs);
    }
    return sets;
}

static int by_process_then_time(const void *left, const void *right)
{
    const struct gauge_point *a = left, *b = right;
    return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->time_ns, b->time_ns);
}

// In each slot, the sum over the processes alive then of the most that each held.
static json_t *heap_json(const struct profile *profile, struct html_slots slots)
{
    CLEANUP(vec_deinit) VEC(struct gauge_point) points = {0};
    VEC_EACH (point, &profile->gauges) {
        if (slots.count && text_equal(profile_text(profile, point->name), GAUGE_HEAP))
            VEC_PUSH(&points, *point);
    }
    if (points.count == 0)
        return json_null();
    VEC_SORT(&points, by_process_then_time);
    CLEANUP(free_p) double *levels = xcalloc(slots.count, sizeof *levels);
    uint64_t most = 0;
    VEC_EACH (point, &points) {
        const struct gauge_point *next =
            point < &VEC_LAST(&points) && point[1].pid == point->pid ? point + 1 : NULL;
        uint64_t slot = MIN(point->time_ns / slots.length_ns, slots.count - 1);
        uint64_t next_slot =
            next ? MIN(next->time_ns / slots.length_ns, slots.count - 1) : slot + 1;
        for (most = MAX(most, point->value); slot < next_slot; slot++) {
            levels[slot] += (double)most;
            most = next ? point->value : 0;
        }
    }
    json_t *list = json_array();
    for (uint32_t slot = 0; slot < slots.count; slot++)
        json_array_append_new(list, json_real(levels[slot]));
    return list;
}

static json_t *header_json(struct html_tables *tables, struct html_slots slots, const char *metric)
{
    const struct profile *profile = tables->sides[SIDE_SHOWN].profile;
    const struct profile *base = tables->sides[SIDE_BASE].profile;
    json_t *header = json_pack("{si}", "version", PAYLOAD_VERSION);
    set(header, "title", html_json_text(profile_fact(profile, FACT_COMMAND)));
    set(header, "facts", html_json_facts(profile));
    set(header, "baseFacts", base ? html_json_facts(base) : json_null());
    set(header, "accounting", html_json_accounting(profile));
    set(header, "stacksEstimated", json_boolean(profile->stacks_estimated));
    set(header, "slotNs", amount(slots.length_ns));
    set(header, "slotCount", amount(slots.count));
    set(header, "heap", heap_json(profile, slots));
    set(header, "threads", threads_json(tables));
    set(header, "labelSets", label_sets_json(tables));
    set(header, "metrics", metrics_json(tables, metric));
    set(header, "arcs", arcs_json(tables));
    // These come last, since what is above may add to them.
    set(header, "functions", functions_json(tables));
    set(header, "modules", strings_json(&tables->modules));
    set(header, "files", strings_json(&tables->files));
    set(header, "sourceLines", source_lines_json(tables));
    return header;
}

struct error *html_append_header(struct html_tables *tables, struct html_slots slots,
                                 const struct html_options *options, struct buffer *out)
{
    struct metric_view first;
    if (options->metric)
        TRY(profile_metric_view(tables->sides[SIDE_SHOWN].profile, options->metric, &first));
    json_t *header = header_json(tables, slots, options->metric);
    CLEANUP(free_p) char *text = must_allocate(json_dumps(header, JSON_COMPACT));
    json_decref(header);
    buffer_append_uleb128(out, strlen(text));
    buffer_append_text(out, text);
    return NULL;
}
