/** The other sides of a heap profile, in brief. */
#pragma once

#include "analysis/analysis.h"
#include "report/terminal.h"

/**
 * For each heap metric but that of `analysis`: its total and, with `rows`, that many of the user's
 * lines that have most of it. Writes nothing for a profile with no heap metrics.
 */
void heap_write_other_metrics(const struct analysis *analysis, size_t rows,
                              const struct terminal *terminal);
