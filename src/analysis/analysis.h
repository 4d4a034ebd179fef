/** One metric of one profile, added up: what every table, graph and report starts from. */
#pragma once

#include "analysis/call_tree.h"
#include "analysis/names.h"
#include "analysis/population.h"

struct analysis {
    const struct profile *profile;
    struct metric_view metric;
    struct population population;
    uint64_t unfiltered_total; // whoever filtered the profile sets it
    bool full_names;
    struct names names;
    struct call_tree frames;   // keys are frames
    u32_vec function_of_frame; // for regrouping `frames`
    cost_vec functions;        // by function_id
    u64_vec calls;             // by function_id; 0 if not known
    u32_vec cycles;            // by function_id; only a call graph with no stacks has any
    bool arcs_have_costs;      // such a graph's own costs stand, in place of the stacks' estimates
};

/** `profile` is borrowed, and must not change meanwhile. */
struct analysis *analysis_create(const struct profile *profile, const struct metric_view *metric,
                                 bool full_names);
void analysis_destroy(struct analysis *analysis);
DEFINE_CLEANUP(analysis_destroy, struct analysis *)

static inline bool analysis_is_filtered(const struct analysis *analysis)
{
    return analysis->unfiltered_total > analysis->population.total;
}

static inline const char *analysis_name(const struct analysis *analysis, function_id function)
{
    return analysis->names.of_function.items[function];
}

/** The function of a node of `analysis->frames`; 0 for the root. */
static inline function_id analysis_node_function(const struct analysis *analysis, uint32_t node)
{
    return analysis->function_of_frame.items[analysis->frames.nodes.items[node].key];
}

/** Whether an arc's cost is exact and counts nothing twice, as one within a cycle would. */
bool analysis_arc_is_exact(const struct analysis *analysis, const struct arc *arc);

/** The path of a function's module, or "". */
const char *analysis_module(const struct analysis *analysis, function_id function);

/** The same for all frames on one source line of a module, under any metric or filter. */
uint64_t analysis_line_key(const struct analysis *analysis, frame_id id);

/**
 * For each frame, the one that stands for its source line. Where functions share a line, as
 * closures and a template's instances do, it is the costliest one's. The caller frees it.
 */
frame_id *analysis_line_of_frame(const struct analysis *analysis);

/** The tree by function, costliest first, in which a function that calls itself is one node. */
void analysis_function_tree(const struct analysis *analysis, struct call_tree *tree);

/** Refuses a metric that has no cost, saying which metrics have some. */
MUST_USE struct error *analysis_expect_samples(const struct analysis *analysis);
