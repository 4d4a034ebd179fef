/** What a profile does not hold of its code, read from the binaries that it was recorded from. */
#pragma once

#include "analysis/annotation.h"
#include "cli/command.h"

/** Fills an empty `listing` with the instructions of `function` wherever it has a cost. */
MUST_USE struct error *machine_code_list(const struct args *args, const struct analysis *analysis,
                                         function_id function, struct listing *listing);

/** Gives the pieces and clones of functions (.cold, .part, .isra) names of their own. */
void machine_code_split_clones(const struct args *args, struct profile *profile);
