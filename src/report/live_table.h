/**
 * The table of `sonde top`: which rows it shows, which is chosen, and how keys move through it.
 * It knows nothing of the screen. Zero-initialised shows functions by self cost.
 */
#pragma once

#include "analysis/cost_table.h"
#include "base/buffer.h"
#include "report/terminal.h"

/** A row, known again in the next profile. */
struct row_identity {
    char *name;
    char *place;
};

struct live_table {
    struct table_request request;
    VEC(struct row_identity) trail; // the functions whose callers were opened, in turn
    bool chosen_by_user;            // until then the choice stays on the first row
    struct row_identity chosen_identity;
    size_t chosen;

    const struct analysis *analysis;
    cost_table rows;
};

void live_table_deinit(struct live_table *table);

/** Shows `analysis`, which is borrowed until the next call. The last one need not be alive. */
void live_table_update(struct live_table *table, const struct analysis *analysis);

void live_table_move(struct live_table *table, long rows);
void live_table_sort(struct live_table *table, enum cost_order order);
void live_table_next_grouping(struct live_table *table);

/** Lists the callers of the chosen row's function, and goes back from such a list. */
void live_table_open(struct live_table *table);
void live_table_back(struct live_table *table);

/** Appends what is shown: "Functions by self cost". */
void live_table_describe(const struct live_table *table, struct buffer *out);

/** Writes a heading and rows `first` to `first + count`, a line each. */
void live_table_write(const struct live_table *table, size_t first, size_t count,
                      const struct terminal *terminal);
