#include "report/report.h"

#include "analysis/function_search.h"
#include "analysis/waits.h"
#include "base/text.h"
#include "report/cost_columns.h"
#include "report/heap_text.h"
#include "report/hotspot_text.h"
#include "report/overview.h"
#include "report/tree_text.h"

enum {
    SUMMARY_ROWS = 8,
    HEAP_ROWS = 3,
};

static void write_table(const struct analysis *analysis, const struct report_request *request,
                        const cost_table *table, const struct terminal *terminal)
{
    size_t shown = request->max_rows ? MIN(table->count, request->max_rows) : table->count;
    cost_rows_write(analysis, request->table.by, table->items, shown, terminal);
    table_write_rest(table->count - shown, terminal);
}

struct error *report_write_text(const struct analysis *analysis,
                                const struct report_request *request,
                                const struct terminal *terminal)
{
    TRY(analysis_expect_samples(analysis));
    CLEANUP(vec_deinit) cost_table table = {0};
    CLEANUP(vec_deinit) u32_vec functions = {0};
    if (request->callers)
        TRY(function_search(analysis, request->callers, &functions));
    else if (!request->tree)
        TRY(cost_table_build(analysis, &request->table, &table));
    if (table.count)
        waits_describe_rows(analysis, &request->table, &table);

    overview_write_title(analysis, terminal);
    terminal_blank_line(terminal);
    if (request->where_to_look)
        hotspots_write(analysis, HOTSPOTS_SHOWN, terminal);
    if (request->callers)
        callers_write(analysis, &functions, request->max_rows, terminal);
    else if (request->tree)
        call_tree_write(analysis, request->min_share, request->max_rows, terminal);
    else
        write_table(analysis, request, &table, terminal);
    if (request->other_heap_metrics)
        heap_write_other_metrics(analysis, HEAP_ROWS, terminal);
    overview_write_caveats(analysis, terminal);
    return NULL;
}

void report_write_summary(const struct analysis *analysis, const struct terminal *terminal)
{
    CLEANUP(vec_deinit) cost_table table = {0};
    cost_table_of_functions(analysis, ORDER_BY_SELF, &table);
    size_t shown = 0;
    while (shown < MIN(table.count, SUMMARY_ROWS) && table.items[shown].cost.self > 0)
        shown++;

    overview_write_title(analysis, terminal);
    if (shown > 0) {
        terminal_blank_line(terminal);
        cost_rows_write(analysis, BY_FUNCTION, table.items, shown, terminal);
    }
    heap_write_other_metrics(analysis, 0, terminal);
    overview_write_caveats(analysis, terminal);
}
