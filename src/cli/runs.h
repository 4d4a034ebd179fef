/** Loading the two sides of a comparison, each a profile or a folder of repeated runs. */
#pragma once

#include "analysis/comparison.h"
#include "cli/input.h"

struct runs {
    struct comparison *comparison;
    /** For graphs only: each side's runs added up, the base scaled to the other's number. */
    struct input merged[SIDE_COUNT];
};

/** Reads the two operands into a zeroed `runs`. */
MUST_USE struct error *runs_load(const struct args *args, bool for_graph, struct runs *runs);
void runs_deinit(struct runs *runs);
