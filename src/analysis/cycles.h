/** Cycles of calls, in a profile that holds a call graph and no stacks. */
#pragma once

#include "profile/profile.h"

/**
 * Fills an empty `cycles`, indexed by function. Functions that can reach each other through arcs
 * get the same number, counting from 1. The rest get 0, one that only calls itself too.
 */
void cycles_find(const struct profile *profile, u32_vec *cycles);
