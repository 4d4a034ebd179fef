#include "report/tree_text.h"

#include "analysis/call_edges.h"
#include "report/cost_columns.h"
#include "report/quantity.h"

enum {
    GUIDE_COLUMNS = 2,
    MAX_GUIDES = 40,
    COLUMNS_FOR_FIGURES = 60, // what guides must leave for the figures and the name
};

struct tree_writer {
    const struct analysis *analysis;
    struct call_tree tree;
    double min_share;
    size_t max_guides;
    VEC(bool) continues; // by depth: whether the path's node there has a sibling still to come
};

static bool is_shown(const struct tree_writer *writer, uint32_t node)
{
    uint64_t total = writer->tree.nodes.items[node].total;
    return node != TREE_ROOT &&
           population_fraction(&writer->analysis->population, total) >= writer->min_share;
}

// Past the guides that fit, a number tells the depth.
static void append_guides(const struct tree_writer *writer, size_t depth, struct buffer *out)
{
    for (size_t level = 2; level <= depth && level - 1 <= writer->max_guides; level++) {
        bool continues = writer->continues.items[level];
        if (level == depth)
            buffer_append_text(out, continues ? "├ " : "└ ");
        else
            buffer_append_text(out, continues ? "│ " : "  ");
    }
    if (depth - 1 > writer->max_guides)
        buffer_printf(out, "%zu ", depth);
}

static void add_tree_row(struct tree_writer *writer, const struct tree_walk *walk,
                         struct table *table)
{
    const struct tree_node *node = &writer->tree.nodes.items[walk->node];
    VEC_RESIZE(&writer->continues, walk->depth + 1);
    writer->continues.items[walk->depth] = is_shown(writer, node->next_sibling);

    struct cost_row row = cost_row_of_function(writer->analysis, node->key);
    row.cost = (struct cost){node->self, node->total};
    row.calls = 0;
    cost_columns_add(table, writer->analysis, &row);
    CLEANUP(buffer_deinit) struct buffer guides = {0};
    append_guides(writer, walk->depth, &guides);
    table_set_prefix(table, COST_NAME, buffer_text(&guides));
    table_set(table, COST_SPEEDUP_BOUNDS, TINT_NONE, "");
}

static size_t guides_that_fit(const struct terminal *terminal)
{
    if (terminal->width == 0)
        return MAX_GUIDES;
    return (terminal->width - MIN(terminal->width, COLUMNS_FOR_FIGURES)) / GUIDE_COLUMNS;
}

void call_tree_write(const struct analysis *analysis, double min_share, size_t max_rows,
                     const struct terminal *terminal)
{
    struct tree_writer writer = {
        .analysis = analysis, .min_share = min_share, .max_guides = guides_that_fit(terminal)};
    analysis_function_tree(analysis, &writer.tree);

    struct cost_columns columns = cost_columns_for(analysis, BY_FUNCTION);
    columns.list[COST_NAME].kind = COLUMN_OUTLINE;
    CLEANUP(table_deinit) struct table table = {.columns = columns.list};
    size_t shown = 0;
    for (struct tree_walk walk = {.tree = &writer.tree}; tree_walk_next(&walk);) {
        walk.skip_children = !is_shown(&writer, walk.node) || (max_rows && shown == max_rows);
        if (!walk.skip_children) {
            add_tree_row(&writer, &walk, &table);
            shown++;
        }
    }
    table_write(&table, terminal);
    size_t hidden = writer.tree.nodes.count - 1 - shown;
    if (hidden > 0)
        terminal_line(terminal, TINT_FAINT, "%s more calls are hidden: see --min-share and -n.",
                      format_count(hidden).text);
    call_tree_deinit(&writer.tree);
    vec_deinit(&writer.continues);
}

struct neighbour_writer {
    const struct analysis *analysis;
    const call_edge_vec *edges;
    size_t max_rows;
    struct table table;
};

static void add_neighbours(struct neighbour_writer *writer, function_id function, bool callers)
{
    struct table *table = &writer->table;
    size_t found = 0;
    VEC_EACH (edge, writer->edges) {
        if ((callers ? edge->callee : edge->caller) != function || ++found > writer->max_rows)
            continue;
        struct cost_row row =
            cost_row_of_function(writer->analysis, callers ? edge->caller : edge->callee);
        row.cost = (struct cost){.total = edge->cost};
        row.calls = edge->calls;
        cost_columns_add(table, writer->analysis, &row);
        cost_columns_set_place(table, writer->analysis, &row);
        table_set_prefix(table, COST_NAME, callers ? "  caller  " : "  callee  ");
    }
    if (found > writer->max_rows) {
        CLEANUP(free_p) char *more = xasprintf("  and %zu more", found - writer->max_rows);
        table_add_row(table);
        table_set(table, COST_NAME, TINT_FAINT, more);
    }
}

void callers_write(const struct analysis *analysis, const u32_vec *functions, size_t max_rows,
                   const struct terminal *terminal)
{
    CLEANUP(vec_deinit) call_edge_vec edges = {0};
    call_edges_find(analysis, &edges);
    const struct cost_columns columns = cost_columns_for(analysis, BY_FUNCTION);
    struct neighbour_writer writer = {
        analysis, &edges, max_rows ? max_rows : SIZE_MAX, {.columns = columns.list}};
    for (size_t i = 0; i < MIN(functions->count, writer.max_rows); i++) {
        struct cost_row row = cost_row_of_function(analysis, functions->items[i]);
        if (i > 0)
            table_add_row(&writer.table);
        add_neighbours(&writer, row.function, true);
        cost_columns_add(&writer.table, analysis, &row);
        cost_columns_set_place(&writer.table, analysis, &row);
        table_set(&writer.table, COST_NAME, TINT_BOLD, row.name);
        add_neighbours(&writer, row.function, false);
    }
    table_write(&writer.table, terminal);
    table_deinit(&writer.table);
    if (functions->count > writer.max_rows)
        terminal_line(terminal, TINT_FAINT, "%zu more functions match: -n 0 shows all.",
                      functions->count - writer.max_rows);
}
