/** Flame graphs as SVG files that stand alone. Each box has its figures in a tooltip. */
#pragma once

#include <stdio.h>

#include "analysis/comparison.h"

void flame_svg_write(const struct analysis *analysis, FILE *out);

/**
 * A differential flame graph of a comparison that kept its stacks: red grew and blue shrank. A
 * stack is as wide as the larger of its two costs, so that code which is gone still shows.
 */
void flame_svg_write_diff(const struct comparison *comparison, FILE *out);
