#include "report/cost_columns.h"

#include "analysis/own_code.h"
#include "report/fit.h"
#include "report/quantity.h"

static const char *amount_heading(const struct metric_view *metric)
{
    if (text_equal(metric->unit, UNIT_NANOSECONDS))
        return "Time";
    return text_equal(metric->unit, UNIT_BYTES) ? "Size" : "Count";
}

struct cost_columns cost_columns_for(const struct analysis *analysis, enum grouping by)
{
    static const char *const names[] = {
        [BY_FUNCTION] = "Function", [BY_LINE] = "Line",     [BY_FILE] = "File",
        [BY_MODULE] = "Module",     [BY_THREAD] = "Thread", [BY_PROCESS] = "Process",
        [BY_LABEL] = "Value",
    };
    return (struct cost_columns){{
        [COST_SELF] = {"Self", COLUMN_NUMBER},
        [COST_TOTAL] = {"Total", COLUMN_NUMBER},
        [COST_BOUNDS] = {"95% interval", COLUMN_NUMBER, 7},
        [COST_AMOUNT] = {amount_heading(&analysis->metric), COLUMN_NUMBER, 5},
        [COST_SPEEDUP] = {"Speed-up", COLUMN_NUMBER, 4},
        [COST_SPEEDUP_BOUNDS] = {"95% interval", COLUMN_NUMBER, 1},
        [COST_CALLS] = {"Calls", COLUMN_NUMBER, 9},
        [COST_PER_CALL] = {"Per call", COLUMN_NUMBER, 8},
        [COST_WAITING] = {"Waiting", COLUMN_WORD, 10},
        [COST_CYCLE] = {"Cycle", COLUMN_NUMBER, 11},
        [COST_ID] = {by == BY_THREAD ? "TID" : "PID", COLUMN_NUMBER},
        [COST_NAME] = {names[by], COLUMN_NAME},
        [COST_PLACE] = {by == BY_LINE ? "Function" : "Where", COLUMN_NAME, by == BY_LINE ? 6 : 3},
        [COST_SOURCE] = {"Source", COLUMN_TEXT, 2},
    }};
}

static struct short_text format_waiting(const struct cost_row *row)
{
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%3.0f%% %.16s",
             100 * (double)row->wait_reason_cost / (double)row->cost.total, row->wait_reason);
    return result;
}

void cost_columns_add(struct table *table, const struct analysis *analysis,
                      const struct cost_row *row)
{
    const struct metric_view *metric = &analysis->metric;
    double self = population_fraction(&analysis->population, row->cost.self);
    struct share total = population_share(&analysis->population, row->cost.total);
    table_add_row(table);
    if (row->cost.self)
        table_set(table, COST_SELF, tint_of_share(self), format_percent(self).text);
    table_set(table, COST_TOTAL, tint_of_share(total.value), format_percent(total.value).text);
    table_set(table, COST_BOUNDS, TINT_FAINT, format_share_bounds(total).text);
    table_set(table, COST_AMOUNT, TINT_NONE, format_cost(metric, row->cost.total).text);
    if (metric_has_speedup(metric) && row->cost.total) {
        table_set(table, COST_SPEEDUP, TINT_NONE, format_speedup(total.value).text);
        table_set(table, COST_SPEEDUP_BOUNDS, TINT_FAINT, format_speedup_bounds(total).text);
    }
    if (row->calls)
        table_set(table, COST_CALLS, TINT_NONE, format_count(row->calls).text);
    if (row->calls && row->cost.total && !analysis_is_filtered(analysis))
        table_set(table, COST_PER_CALL, TINT_NONE,
                  format_cost_per_call(metric, row->cost.total, row->calls).text);
    if (row->waiting)
        table_set(table, COST_WAITING, TINT_NONE, format_waiting(row).text);
    if (analysis->cycles.items[row->function]) {
        CLEANUP(free_p) char *cycle = xasprintf("%u", analysis->cycles.items[row->function]);
        table_set(table, COST_CYCLE, TINT_NONE, cycle);
    }
    table_set(table, COST_NAME, TINT_NONE, row->name);
}

static void set_file_and_line(struct table *table, size_t column, enum tint tint,
                              const struct cost_row *row)
{
    CLEANUP(free_p) char *place = xasprintf("%s:%u", path_basename(row->file), row->line);
    table_set(table, column, tint, place);
}

void cost_columns_set_place(struct table *table, const struct analysis *analysis,
                            const struct cost_row *row)
{
    module_id module = analysis->profile->functions.items[row->function].module;
    bool by_file = *row->file && (!*row->module || own_code_module(analysis->profile, module));
    if (by_file && row->line)
        set_file_and_line(table, COST_PLACE, TINT_FAINT, row);
    else
        table_set(table, COST_PLACE, TINT_FAINT, path_basename(by_file ? row->file : row->module));
}

static void set_line_cells(struct table *table, const struct cost_row *row)
{
    table_set(table, COST_PLACE, TINT_NONE, row->name);
    if (*row->file && row->line)
        set_file_and_line(table, COST_NAME, TINT_NONE, row);
    if (row->source) {
        CLEANUP(buffer_deinit) struct buffer code = {0};
        buffer_append_untabbed(&code, row->source + strspn(row->source, " \t"));
        table_set(table, COST_SOURCE, TINT_CYAN, buffer_text(&code));
    }
}

static void set_id_cells(struct table *table, const struct cost_row *row)
{
    CLEANUP(free_p) char *id = xasprintf("%u", row->tid ? row->tid : row->pid);
    if (row->tid || row->pid)
        table_set(table, COST_ID, TINT_NONE, id);
}

void cost_rows_write(const struct analysis *analysis, enum grouping by, const struct cost_row *rows,
                     size_t count, const struct terminal *terminal)
{
    const struct cost_columns columns = cost_columns_for(analysis, by);
    CLEANUP(table_deinit) struct table table = {.columns = columns.list};
    for (size_t i = 0; i < count; i++) {
        const struct cost_row *row = &rows[i];
        cost_columns_add(&table, analysis, row);
        if (by == BY_FUNCTION)
            cost_columns_set_place(&table, analysis, row);
        else if (by == BY_LINE)
            set_line_cells(&table, row);
        else if (by == BY_MODULE)
            table_set(&table, COST_PLACE, TINT_FAINT, row->module);
        // A thread, a process or a label calls nothing, so its self cost is its total.
        if (by == BY_THREAD || by == BY_PROCESS || by == BY_LABEL) {
            table_set(&table, COST_SELF, TINT_NONE, "");
            set_id_cells(&table, row);
        }
    }
    table_write(&table, terminal);
}
