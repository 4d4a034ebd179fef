#include "report/heap_text.h"

#include "analysis/hotspots.h"
#include "report/cost_columns.h"
#include "report/overview.h"
#include "report/quantity.h"

static void write_lines(const struct analysis *analysis, size_t limit,
                        const struct terminal *terminal)
{
    CLEANUP(hotspots_deinit) hotspot_vec hotspots = {0};
    CLEANUP(vec_deinit) cost_table rows = {0};
    hotspots_find(analysis, limit, &hotspots);
    VEC_EACH (spot, &hotspots)
        VEC_PUSH(&rows, cost_row_of_line(analysis, spot->line.frame,
                                         (struct cost){.total = spot->line.cost}));
    cost_rows_write(analysis, BY_LINE, rows.items, rows.count, terminal);
}

void heap_write_other_metrics(const struct analysis *analysis, size_t rows,
                              const struct terminal *terminal)
{
    static const char *const names[] = {METRIC_ALLOCATED, METRIC_ALLOCATIONS, METRIC_PEAK,
                                        METRIC_LEAKED, METRIC_CHURN};
    size_t written = 0;
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        struct metric_view metric;
        CLEANUP(error_destroy_p)
        struct error *err = profile_metric_view(analysis->profile, names[i], &metric);
        if (err || text_equal(names[i], analysis->metric.name))
            continue;
        CLEANUP(analysis_destroy_p)
        struct analysis *other = analysis_create(analysis->profile, &metric, analysis->full_names);
        CLEANUP(buffer_deinit) struct buffer heading = {0};
        buffer_append_extent(&heading, other);
        if (rows || written++ == 0)
            terminal_blank_line(terminal);
        terminal_line(terminal, rows ? TINT_BOLD : TINT_NONE, "%s (--metric %s)",
                      buffer_text(&heading), names[i]);
        if (rows)
            write_lines(other, rows, terminal);
    }
}
