/** The call tree from the roots down, and the callers and callees of a function. */
#pragma once

#include "analysis/analysis.h"
#include "report/terminal.h"

/** Leaves out calls with less than `min_share` of the total. A `max_rows` of 0 is no limit. */
void call_tree_write(const struct analysis *analysis, double min_share, size_t max_rows,
                     const struct terminal *terminal);

/** A table for each function. `max_rows` limits their number, and callers and callees in each. */
void callers_write(const struct analysis *analysis, const u32_vec *functions, size_t max_rows,
                   const struct terminal *terminal);
