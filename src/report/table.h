/**
 * A table that fits the terminal. When room is short it drops optional columns, then shortens
 * names. A column with no text in any row is left out.
 */
#pragma once

#include "base/arena.h"
#include "report/terminal.h"

enum column_kind {
    COLUMN_NUMBER,  // to the right; never cut
    COLUMN_WORD,    // to the left; never cut
    COLUMN_NAME,    // to the left; shortened as a name
    COLUMN_OUTLINE, // the same, with prefixes that want more room
    COLUMN_TEXT,    // to the left; cut at its end
};

struct column {
    const char *heading; // NULL ends a list
    enum column_kind kind;
    unsigned drop_order; // 1 is dropped first, and equals together; 0 always stays
};

struct cell {
    const char *prefix; // printable, and never cut; or NULL
    const char *text;   // or NULL
    enum tint tint;
};

/** Start with {.columns = list}. */
struct table {
    const struct column *columns;
    VEC(struct cell) cells;
    struct arena arena;
};

void table_deinit(struct table *table);

/** Starts a row of empty cells. */
void table_add_row(struct table *table);

/** Sets a cell of the last row to a copy of `text`. */
void table_set(struct table *table, size_t column, enum tint tint, const char *text);
void table_set_prefix(struct table *table, size_t column, const char *prefix);

/** After a table that was cut short, says how many rows were left out. */
void table_write_rest(size_t left_out, const struct terminal *terminal);

void table_write(const struct table *table, const struct terminal *terminal);
