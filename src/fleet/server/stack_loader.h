/** Bringing stored stacks into a profile. */
#pragma once

#include "fleet/server/match.h"

/** Takes a map whose keys are those of stored stacks, and sets each value to a stack_id. */
MUST_USE struct error *load_stacks(const struct match *match, struct profile *profile,
                                   struct map *stacks);
