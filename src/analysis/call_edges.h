/** Who calls whom, and what each such call costs, as measured on the stacks. */
#pragma once

#include "analysis/analysis.h"

struct call_edge {
    function_id caller;
    function_id callee;
    uint64_t cost;  // of the samples that have this call on the stack, each counted once
    uint64_t calls; // 0 if not known
    bool inlined;   // wherever it was seen
    bool bridged;   // in a pruned graph: it passes through functions that were left out
};

typedef VEC(struct call_edge) call_edge_vec;

/** Fills an empty `edges` with every direct call that has a cost or a count, costliest first. */
void call_edges_find(const struct analysis *analysis, call_edge_vec *edges);

void call_edges_sort(call_edge_vec *edges);
