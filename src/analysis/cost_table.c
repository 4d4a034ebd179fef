#include "analysis/cost_table.h"

#include "analysis/contents.h"
#include "base/text.h"
#include "profile/facts.h"

#define UNKNOWN "[unknown]"
#define NO_LABEL "[none]"
#define RUNNING "[running]"

static int compare_places(const struct cost_row *a, const struct cost_row *b)
{
    int order = strcmp(a->name, b->name);
    if (order == 0)
        order = strcmp(a->file, b->file);
    if (order == 0)
        order = strcmp(a->module, b->module);
    return order ? order : COMPARE(pair_key(a->line, a->tid), pair_key(b->line, b->tid));
}

static int by_self(const void *left, const void *right)
{
    const struct cost_row *a = left, *b = right;
    if (a->cost.self != b->cost.self)
        return COMPARE(b->cost.self, a->cost.self);
    if (a->cost.total != b->cost.total)
        return COMPARE(b->cost.total, a->cost.total);
    return compare_places(a, b);
}

static int by_total(const void *left, const void *right)
{
    const struct cost_row *a = left, *b = right;
    return a->cost.total != b->cost.total ? COMPARE(b->cost.total, a->cost.total) : by_self(a, b);
}

void cost_table_sort(cost_table *table, enum cost_order order)
{
    VEC_SORT(table, order == ORDER_BY_SELF ? by_self : by_total);
}

static struct cost_row named_row(const char *name)
{
    return (struct cost_row){.name = *name ? name : UNKNOWN, .module = "", .file = ""};
}

struct cost_row cost_row_of_function(const struct analysis *analysis, function_id id)
{
    const struct function *function = &analysis->profile->functions.items[id];
    return (struct cost_row){
        .name = analysis_name(analysis, id),
        .module = analysis_module(analysis, id),
        .file = profile_text(analysis->profile, function->file),
        .line = function->line,
        .function = id,
        .key = id,
        .cost = analysis->functions.items[id],
        .calls = analysis->calls.items[id],
    };
}

void cost_table_of_functions(const struct analysis *analysis, enum cost_order order,
                             cost_table *table)
{
    for (function_id function = 1; function < analysis->functions.count; function++) {
        if (analysis->functions.items[function].total || analysis->calls.items[function])
            VEC_PUSH(table, cost_row_of_function(analysis, function));
    }
    cost_table_sort(table, order);
}

struct cost_row cost_row_of_line(const struct analysis *analysis, frame_id line, struct cost cost)
{
    const struct profile *profile = analysis->profile;
    const struct frame *frame = &profile->frames.items[line];
    struct cost_row row = cost_row_of_function(analysis, frame->function);
    row.file = profile_text(profile, frame->file);
    row.line = frame->line;
    row.source = profile_source_line(profile, frame->file, frame->line);
    row.cost = cost;
    row.calls = 0;
    row.key = analysis_line_key(analysis, line);
    return row;
}

static void add_lines(const struct analysis *analysis, cost_table *table)
{
    CLEANUP(free_p) frame_id *lines = analysis_line_of_frame(analysis);
    CLEANUP(vec_deinit) cost_vec costs = {0};
    call_tree_costs_by_key(&analysis->frames, lines, &costs);
    for (frame_id id = 1; id < costs.count; id++) {
        if (costs.items[id].total)
            VEC_PUSH(table, cost_row_of_line(analysis, id, costs.items[id]));
    }
}

static string_id path_of_frame(const struct profile *profile, frame_id frame, enum grouping by)
{
    const struct function *function = profile_frame_function(profile, frame);
    if (by == BY_MODULE)
        return profile->modules.items[function->module].path;
    return profile->frames.items[frame].file ? profile->frames.items[frame].file : function->file;
}

static void add_paths(const struct analysis *analysis, enum grouping by, cost_table *table)
{
    const struct profile *profile = analysis->profile;
    CLEANUP(free_p) string_id *paths = xcalloc(profile->frames.count, sizeof *paths);
    for (frame_id frame = 1; frame < profile->frames.count; frame++)
        paths[frame] = path_of_frame(profile, frame, by);
    CLEANUP(vec_deinit) cost_vec costs = {0};
    call_tree_costs_by_key(&analysis->frames, paths, &costs);
    for (string_id id = 0; id < costs.count; id++) {
        if (!costs.items[id].total)
            continue;
        const char *path = profile_text(profile, id);
        struct cost_row row = named_row(by == BY_MODULE ? path_basename(path) : path);
        *(by == BY_MODULE ? &row.module : &row.file) = path;
        row.key = id;
        row.cost = costs.items[id];
        VEC_PUSH(table, row);
    }
}

// The row that `key` has, which is added if new.
static struct cost_row *row_for(cost_table *table, struct map *positions, uint64_t key)
{
    uint64_t *position = map_slot(positions, key);
    if (!*position) {
        VEC_PUSH(table, named_row(""));
        VEC_LAST(table).key = key;
        *position = table->count;
    }
    return &table->items[*position - 1];
}

static void charge(struct cost_row *row, uint64_t cost)
{
    row->cost.self += cost;
    row->cost.total += cost;
}

// A renamed thread stays one row, under its last name. Running another program starts a new one.
static void add_threads(const struct analysis *analysis, enum grouping by, cost_table *table)
{
    const struct profile *profile = analysis->profile;
    CLEANUP(free_p) uint64_t *costs = xcalloc(profile->threads.count, sizeof *costs);
    VEC_EACH (sample, &profile->samples)
        costs[sample->thread] += metric_view_value(&analysis->metric, sample);

    CLEANUP(map_deinit) struct map positions = {0};
    for (thread_id id = 0; id < profile->threads.count; id++) {
        const struct thread *thread = &profile->threads.items[id];
        if (!costs[id])
            continue;
        uint32_t number = by == BY_THREAD ? thread->tid : thread->pid;
        string_id name = by == BY_THREAD && thread->name ? thread->name : thread->process_name;
        struct cost_row *row =
            row_for(table, &positions, pair_key(number, number ? thread->process_name : name));
        if (name)
            row->name = profile_text(profile, name);
        row->pid = thread->pid;
        row->tid = by == BY_THREAD ? thread->tid : 0;
        charge(row, costs[id]);
    }
}

static struct error *expect_label(const struct profile *profile, const char *key)
{
    CLEANUP(contents_deinit) struct contents contents = contents_of(profile);
    CLEANUP(buffer_deinit) struct buffer keys = {0};
    VEC_EACH (name, &contents.label_keys) {
        if (text_equal(*name, key))
            return NULL;
        buffer_printf(&keys, "%s%s", keys.size ? ", " : "", *name);
    }
    struct error *err = error_new(ERROR_NOT_FOUND, "no sample has the label '%s'", key);
    if (keys.size == 0)
        return error_hint(err, "this profile has no labels; a program sets them with <sonde.h>");
    return error_hint(err, "the labels are: %s", buffer_text(&keys));
}

static struct error *add_labels(const struct analysis *analysis, const char *key, cost_table *table)
{
    const struct profile *profile = analysis->profile;
    TRY(expect_label(profile, key));
    CLEANUP(free_p) uint64_t *costs = xcalloc(profile->labels.count, sizeof *costs);
    VEC_EACH (sample, &profile->samples)
        costs[sample->labels] += metric_view_value(&analysis->metric, sample);

    const char *unlabelled =
        text_equal(key, LABEL_WAIT_REASON) && text_equal(analysis->metric.name, METRIC_WALL)
            ? RUNNING
            : NO_LABEL;
    CLEANUP(map_deinit) struct map positions = {0};
    for (labels_id labels = 0; labels < profile->labels.count; labels++) {
        if (!costs[labels])
            continue;
        string_id value = profile_label_value(profile, labels, key);
        struct cost_row *row = row_for(table, &positions, value);
        row->name = value ? profile_text(profile, value) : unlabelled;
        charge(row, costs[labels]);
    }
    return NULL;
}

struct error *cost_table_build(const struct analysis *analysis, const struct table_request *request,
                               cost_table *table)
{
    switch (request->by) {
    case BY_FUNCTION:
        cost_table_of_functions(analysis, request->order, table);
        return NULL;
    case BY_LINE:
        add_lines(analysis, table);
        break;
    case BY_FILE:
    case BY_MODULE:
        add_paths(analysis, request->by, table);
        break;
    case BY_THREAD:
    case BY_PROCESS:
        add_threads(analysis, request->by, table);
        break;
    case BY_LABEL:
        TRY(add_labels(analysis, request->label, table));
        break;
    }
    cost_table_sort(table, request->order);
    return NULL;
}
