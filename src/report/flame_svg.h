/** Flame graphs as SVG files that stand alone. Each box has its figures in a tooltip. */
#pragma once

#include <stdio.h>

#include "analysis/analysis.h"

void flame_svg_write(const struct analysis *analysis, FILE *out);

/**
 * A differential flame graph: functions match by name, red grew and blue shrank. A stack is as wide
 * as the larger of its two costs, so that code which is gone still shows. Each side's costs are
 * divided by the number of runs that were merged into it.
 */
void flame_svg_write_diff(const struct analysis *base, size_t base_runs,
                          const struct analysis *changed, size_t changed_runs, FILE *out);
