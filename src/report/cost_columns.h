/** The columns that the flat table, the tree and the list of callers share. */
#pragma once

#include "analysis/cost_table.h"
#include "report/table.h"

enum cost_column {
    COST_SELF,
    COST_TOTAL,
    COST_BOUNDS,
    COST_AMOUNT,
    COST_SPEEDUP,
    COST_SPEEDUP_BOUNDS,
    COST_CALLS,
    COST_PER_CALL,
    COST_WAITING,
    COST_CYCLE,
    COST_ID,
    COST_NAME,
    COST_PLACE,
    COST_SOURCE,
    COST_COLUMN_COUNT,
};

struct cost_columns {
    struct column list[COST_COLUMN_COUNT + 1];
};

struct cost_columns cost_columns_for(const struct analysis *analysis, enum grouping by);

/** Adds a row with the figures and the name of `row`. A self cost of 0 is left blank. */
void cost_columns_add(struct table *table, const struct analysis *analysis,
                      const struct cost_row *row);

/** Says where a function is: its file and line, or for a library's function the library. */
void cost_columns_set_place(struct table *table, const struct analysis *analysis,
                            const struct cost_row *row);

/** Writes `count` rows of a table that was grouped `by`. */
void cost_rows_write(const struct analysis *analysis, enum grouping by, const struct cost_row *rows,
                     size_t count, const struct terminal *terminal);
