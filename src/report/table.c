#include "report/table.h"

#include <limits.h>

#include "base/text.h"
#include "report/fit.h"

enum {
    MAX_COLUMNS = 16,
    GAP = 2,
    USEFUL_NAME_WIDTH = 34,   // optional columns are dropped to give names this much
    USEFUL_TEXT_WIDTH = 50,   // and source text this much
    USEFUL_DETAIL_WIDTH = 16, // for names in optional columns
    BESIDE_OUTLINE = 32,      // an outline takes all but this
    USUAL_WIDTH = 80,
    WIDEST_ALIGNED_CELL = 64, // in a pipe, a longer cell pushes its neighbours aside
};

struct layout {
    const struct column *columns;
    size_t count;
    size_t widths[MAX_COLUMNS]; // 0 for a column that is left out
};

static size_t column_count(const struct table *table)
{
    size_t count = 0;
    while (table->columns[count].heading && count < MAX_COLUMNS)
        count++;
    return count;
}

void table_deinit(struct table *table)
{
    vec_deinit(&table->cells);
    arena_deinit(&table->arena);
}

void table_add_row(struct table *table)
{
    VEC_RESIZE(&table->cells, table->cells.count + column_count(table));
}

static struct cell *cell_in_last_row(struct table *table, size_t column)
{
    return &table->cells.items[table->cells.count - column_count(table) + column];
}

void table_set(struct table *table, size_t column, enum tint tint, const char *text)
{
    CLEANUP(free_p) char *printable = text_printable(text);
    struct cell *cell = cell_in_last_row(table, column);
    cell->text = arena_copy_text(&table->arena, printable, strlen(printable));
    cell->tint = tint;
}

void table_set_prefix(struct table *table, size_t column, const char *prefix)
{
    cell_in_last_row(table, column)->prefix =
        arena_copy_text(&table->arena, prefix, strlen(prefix));
}

static size_t columns_of(const char *text)
{
    return text ? text_columns(text) : 0;
}

static void measure(const struct table *table, struct layout *layout)
{
    for (size_t column = 0; column < layout->count; column++) {
        size_t width = 0;
        for (size_t i = column; i < table->cells.count; i += layout->count) {
            const struct cell *cell = &table->cells.items[i];
            size_t needed = columns_of(cell->prefix) + columns_of(cell->text);
            width = MAX(width, needed);
        }
        size_t heading = text_columns(layout->columns[column].heading);
        layout->widths[column] = width ? MAX(width, heading) : 0;
    }
}

static bool can_be_cut(const struct column *column)
{
    return column->kind != COLUMN_NUMBER && column->kind != COLUMN_WORD;
}

static size_t useful_width(const struct layout *layout, size_t i, size_t width)
{
    const struct column *column = &layout->columns[i];
    if (!can_be_cut(column))
        return layout->widths[i];
    size_t useful = column->kind == COLUMN_NAME ? USEFUL_NAME_WIDTH : USEFUL_TEXT_WIDTH;
    if (column->kind == COLUMN_OUTLINE)
        useful = MAX(width, USUAL_WIDTH) - BESIDE_OUTLINE;
    return MIN(layout->widths[i], column->drop_order ? USEFUL_DETAIL_WIDTH : useful);
}

static size_t row_width(const struct layout *layout)
{
    size_t width = 0;
    for (size_t i = 0; i < layout->count; i++) {
        if (layout->widths[i])
            width += (width ? GAP : 0) + layout->widths[i];
    }
    return width;
}

static bool drop_columns(struct layout *layout)
{
    unsigned first = UINT_MAX;
    for (size_t i = 0; i < layout->count; i++) {
        if (layout->widths[i] && layout->columns[i].drop_order)
            first = MIN(first, layout->columns[i].drop_order);
    }
    for (size_t i = 0; i < layout->count; i++) {
        if (layout->columns[i].drop_order == first)
            layout->widths[i] = 0;
    }
    return first != UINT_MAX;
}

// Shrinks to what is useful, drops columns until that fits, and gives back what room is left.
static void fit_layout(struct layout *layout, size_t width)
{
    const struct layout natural = *layout;
    for (size_t i = 0; i < layout->count; i++)
        layout->widths[i] = useful_width(&natural, i, width);
    while (row_width(layout) > width && drop_columns(layout))
        continue;
    for (size_t i = 0; i < layout->count; i++) {
        if (!layout->widths[i] || !can_be_cut(&layout->columns[i]))
            continue;
        size_t others = row_width(layout) - layout->widths[i];
        layout->widths[i] = others < width ? MIN(natural.widths[i], width - others) : 1;
    }
}

// Spaces are owed until more text follows, so that no line ends in them.
static void write_cell(const struct terminal *terminal, enum column_kind kind, size_t width,
                       struct cell cell, size_t *spaces_owed)
{
    bool prefix_fits = !terminal->width || columns_of(cell.prefix) < width;
    const char *prefix = cell.prefix && prefix_fits ? cell.prefix : "";
    size_t room = terminal->width ? width - text_columns(prefix) : 0;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    if (kind == COLUMN_NAME || kind == COLUMN_OUTLINE)
        buffer_append_fitted_place(&text, cell.text ? cell.text : "", room);
    else
        buffer_append_fitted_text(&text, cell.text ? cell.text : "", room);

    size_t used = text_columns(prefix) + text_columns(buffer_text(&text));
    size_t padding = width - MIN(width, used);
    *spaces_owed += kind == COLUMN_NUMBER ? padding : 0;
    if (used > 0) {
        fprintf(terminal->out, "%*s", (int)*spaces_owed, "");
        *spaces_owed = 0;
        terminal_write(terminal, TINT_FAINT, prefix);
        terminal_write(terminal, cell.tint, buffer_text(&text));
    }
    *spaces_owed += GAP + (kind == COLUMN_NUMBER ? 0 : padding);
}

static void write_row(const struct terminal *terminal, const struct layout *layout,
                      const struct cell *cells)
{
    size_t spaces_owed = 0;
    for (size_t i = 0; i < layout->count; i++) {
        if (layout->widths[i])
            write_cell(terminal, layout->columns[i].kind, layout->widths[i], cells[i],
                       &spaces_owed);
    }
    terminal_blank_line(terminal);
}

void table_write(const struct table *table, const struct terminal *terminal)
{
    if (table->cells.count == 0)
        return;
    struct layout layout = {.columns = table->columns, .count = column_count(table)};
    measure(table, &layout);
    if (terminal->width)
        fit_layout(&layout, terminal->width);

    struct cell headings[MAX_COLUMNS] = {0};
    for (size_t i = 0; i < layout.count; i++) {
        headings[i] = (struct cell){.text = table->columns[i].heading, .tint = TINT_BOLD};
        if (!terminal->width)
            layout.widths[i] = MIN(layout.widths[i], WIDEST_ALIGNED_CELL);
    }
    write_row(terminal, &layout, headings);
    for (size_t first = 0; first < table->cells.count; first += layout.count)
        write_row(terminal, &layout, &table->cells.items[first]);
}

void table_write_rest(size_t left_out, const struct terminal *terminal)
{
    if (left_out)
        terminal_line(terminal, TINT_FAINT, "%s more row%s: -n 0 shows all.",
                      format_count(left_out).text, left_out == 1 ? "" : "s");
}
