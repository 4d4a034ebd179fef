/** What gperftools' two formats share: stacks of bare addresses, and a memory map after them. */
#pragma once

#include "format/code_map.h"

struct address_stack {
    size_t first, depth; // in `addresses`, leaf first
};

/** Set `code.reading` and zero the rest. */
struct address_stacks {
    struct code_map code;
    u64_vec addresses; // to look up: a return address less one
    VEC(struct address_stack) stacks;
    size_t deepest;
};

void address_stacks_deinit(struct address_stacks *stacks);

/** Ends a stack, which is the last `depth` addresses. */
MUST_USE struct error *address_stacks_add(struct address_stacks *stacks, size_t depth);

/** Reads the rest of the input as the memory map. */
MUST_USE struct error *address_stacks_read_map(struct address_stacks *stacks);

/** The profiler keeps only so many frames, so a stack of just that `depth_limit` was cut. */
stack_id address_stacks_resolve(struct address_stacks *stacks, struct address_stack stack,
                                size_t depth_limit);
