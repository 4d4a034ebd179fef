/** Finding the functions that a user means. */
#pragma once

#include "analysis/analysis.h"

/**
 * Appends the functions that have a cost or calls and are called `pattern`, with or without
 * parameters; if there are none, those that match it as an extended regular expression. Costliest
 * first. When nothing matches, the error lists what there is.
 */
MUST_USE struct error *function_search(const struct analysis *analysis, const char *pattern,
                                       u32_vec *functions);
