#include <math.h>

#include "report/diff.h"
#include "report/quantity.h"
#include "report/table.h"

enum diff_column {
    SELF_CHANGE,
    TOTAL_CHANGE,
    GROWTH,
    BASE_TOTAL,
    NEW_TOTAL,
    SHARES,
    NAME,
};

static const struct column columns[] = {
    [SELF_CHANGE] = {"Self change ", COLUMN_NUMBER},
    [TOTAL_CHANGE] = {"Total change ", COLUMN_NUMBER},
    [GROWTH] = {"By", COLUMN_NUMBER, 2},
    [BASE_TOTAL] = {"Base", COLUMN_NUMBER, 1},
    [NEW_TOTAL] = {"New", COLUMN_NUMBER, 1},
    [SHARES] = {"Share", COLUMN_NUMBER, 4},
    [NAME] = {"Function", COLUMN_NAME},
    {0},
};

static bool has_bounds(const struct verdict *verdict)
{
    return verdict->bounds.low < verdict->bounds.high && isfinite(verdict->bounds.high);
}

void buffer_append_growth(struct buffer *out, const struct comparison *comparison)
{
    struct verdict verdict = comparison_verdict(comparison);
    buffer_append_text(
        out, format_growth(verdict.change.mean[SIDE_BASE], verdict.change.mean[SIDE_NEW]).text);
    if (has_bounds(&verdict))
        buffer_printf(out, " (%s to %s)", format_growth(1, verdict.bounds.low).text,
                      format_growth(1, verdict.bounds.high).text);
}

static void write_side(const struct comparison *comparison, enum side side, double mean,
                       const struct terminal *terminal)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_append_amount(&text, &comparison->metric, (uint64_t)round(mean));
    if (comparison->runs[side] > 1)
        buffer_printf(&text, ", the mean of %zu runs", comparison->runs[side]);
    if (!comparison->exact && !text_equal(comparison->metric.name, METRIC_SAMPLES))
        buffer_printf(&text, ", from %s samples", format_count(comparison->samples[side]).text);
    if (comparison->lost_samples[side])
        buffer_printf(&text, "; %s samples lost",
                      format_count(comparison->lost_samples[side]).text);
    terminal_paragraph(terminal, TINT_BOLD, side == SIDE_BASE ? "Base    " : "New     ",
                       buffer_text(&text));
}

static void write_verdict(const struct comparison *comparison, const struct verdict *verdict,
                          const struct terminal *terminal)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_append_growth(&text, comparison);
    if (!verdict->significant && verdict->bounds.low < verdict->bounds.high)
        buffer_append_text(&text, ", within the noise");
    if (metric_has_speedup(&comparison->metric) && isnormal(verdict->ratio)) {
        // Three significant digits.
        int decimals = (int)fmax(0, 2 - floor(log10(1 / verdict->ratio)));
        buffer_printf(&text, "; speed-up %.*f×", decimals, 1 / verdict->ratio);
        if (has_bounds(verdict))
            buffer_printf(&text, " (%.*f to %.*f×)", decimals, 1 / verdict->bounds.high, decimals,
                          1 / verdict->bounds.low);
    }
    enum tint tint = verdict->ratio > 1 ? TINT_RED : TINT_GREEN;
    terminal_paragraph(terminal, verdict->significant ? tint : TINT_BOLD, "Change  ",
                       buffer_text(&text));
}

static void set_change(struct table *table, size_t column, const struct metric_view *metric,
                       const struct change *change, bool significant)
{
    double amount = change_amount(change);
    if (amount == 0)
        return;
    CLEANUP(free_p)
    char *text = xasprintf("%c%s%c", amount > 0 ? '+' : '-',
                           format_mean_cost(metric, fabs(amount)).text, significant ? '*' : ' ');
    enum tint tint = amount > 0 ? TINT_RED : TINT_GREEN;
    table_set(table, column, significant ? tint : TINT_FAINT, text);
}

static void add_row(struct table *table, const struct metric_view *metric,
                    const struct change *whole, const struct change_row *row)
{
    double before = row->total.mean[SIDE_BASE], after = row->total.mean[SIDE_NEW];
    table_add_row(table);
    set_change(table, SELF_CHANGE, metric, &row->self, row->self_significant);
    set_change(table, TOTAL_CHANGE, metric, &row->total, row->total_significant);
    table_set(table, GROWTH, row->total_significant ? TINT_NONE : TINT_FAINT,
              format_growth(before, after).text);
    table_set(table, BASE_TOTAL, TINT_NONE, format_mean_cost(metric, before).text);
    table_set(table, NEW_TOTAL, TINT_NONE, format_mean_cost(metric, after).text);
    CLEANUP(free_p)
    char *shares =
        xasprintf("%s → %6s", format_percent(before > 0 ? before / whole->mean[SIDE_BASE] : 0).text,
                  format_percent(after > 0 ? after / whole->mean[SIDE_NEW] : 0).text);
    table_set(table, SHARES, TINT_NONE, shares);
    table_set(table, NAME, TINT_NONE, row->name);
}

static void write_rows(const struct comparison *comparison, const struct diff_request *request,
                       const struct change *whole, const struct terminal *terminal)
{
    CLEANUP(vec_deinit) change_table rows = {0};
    comparison_rows(comparison, request->order, &rows);
    size_t shown = request->max_rows ? MIN(rows.count, request->max_rows) : rows.count;
    CLEANUP(table_deinit) struct table table = {.columns = columns};
    for (size_t i = 0; i < shown; i++)
        add_row(&table, &comparison->metric, whole, &rows.items[i]);
    table_write(&table, terminal);
    table_write_rest(rows.count - shown, terminal);
}

static const char *noise_note(const struct comparison *comparison)
{
    if (comparison->runs[SIDE_BASE] > 1 || comparison->runs[SIDE_NEW] > 1)
        return "* exceeds the noise, which is the spread between the runs.";
    if (comparison->exact)
        return "* marks every change: the counts are exact. To allow for change from run to run, "
               "compare two folders of runs.";
    return "* exceeds the noise of sampling. To allow for change from run to run too, compare two "
           "folders of runs.";
}

void diff_write_text(const struct comparison *comparison, const struct diff_request *request,
                     const struct terminal *terminal)
{
    struct verdict verdict = comparison_verdict(comparison);
    write_side(comparison, SIDE_BASE, verdict.change.mean[SIDE_BASE], terminal);
    write_side(comparison, SIDE_NEW, verdict.change.mean[SIDE_NEW], terminal);
    write_verdict(comparison, &verdict, terminal);
    terminal_blank_line(terminal);
    write_rows(comparison, request, &verdict.change, terminal);
    terminal_blank_line(terminal);
    terminal_paragraph(terminal, TINT_NONE, "", noise_note(comparison));
    if (comparison->stacks_estimated)
        terminal_paragraph(terminal, TINT_NONE, "", "Totals are estimated from a call graph.");
    VEC_EACH (warning, &comparison->warnings)
        terminal_paragraph(terminal, TINT_YELLOW, "Warning: ", *warning);
}
