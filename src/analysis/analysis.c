#include "analysis/analysis.h"

#include <math.h>

#include "analysis/cycles.h"
#include "base/buffer.h"

#define SAME_FIGURE 0.005 // the most by which two totals that agree differ

static bool measures_metric(const struct analysis *analysis, const struct arc *arc)
{
    return arc->cost && arc->metric == analysis->metric.first && !analysis->metric.counts;
}

bool analysis_arc_is_exact(const struct analysis *analysis, const struct arc *arc)
{
    function_id caller = analysis->function_of_frame.items[arc->caller];
    uint32_t cycle = analysis->cycles.items[caller];
    return analysis->arcs_have_costs && measures_metric(analysis, arc) && caller &&
           caller != arc->callee && (!cycle || cycle != analysis->cycles.items[arc->callee]);
}

struct arc_sums {
    uint64_t leaving; // of a function's arcs that leave its cycle, or all if it is in none
    uint64_t within;
};

// A graph counts the time of a function that is on the stack twice two times, and does not say when
// that was. So its figure stands for a member of a cycle only where that cannot matter.
static uint64_t total_in_cycle(struct cost estimate, struct arc_sums sums, uint64_t calls,
                               uint64_t whole)
{
    uint64_t least = estimate.self + sums.leaving, stated = least + sums.within;
    bool agrees = fabs((double)stated - (double)estimate.total) <= SAME_FIGURE * (double)stated;
    return sums.within && stated <= whole && (agrees || calls == 1) ? stated
                                                                    : MAX(estimate.total, least);
}

static void take_totals_from_arcs(struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    VEC_EACH (arc, &profile->arcs)
        analysis->arcs_have_costs |= measures_metric(analysis, arc);
    if (!analysis->arcs_have_costs)
        return;
    CLEANUP(free_p) struct arc_sums *sums = xcalloc(profile->functions.count, sizeof *sums);
    VEC_EACH (arc, &profile->arcs) {
        function_id caller = analysis->function_of_frame.items[arc->caller];
        if (analysis_arc_is_exact(analysis, arc))
            sums[caller].leaving += arc->cost;
        else if (measures_metric(analysis, arc) && caller != arc->callee)
            sums[caller].within += arc->cost;
    }
    for (function_id function = 1; function < profile->functions.count; function++) {
        struct cost *cost = &analysis->functions.items[function];
        if (analysis->cycles.items[function])
            cost->total = total_in_cycle(*cost, sums[function], analysis->calls.items[function],
                                         analysis->population.total);
        else if (sums[function].leaving)
            cost->total = cost->self + sums[function].leaving;
        cost->total = MIN(cost->total, analysis->population.total);
    }
}

struct analysis *analysis_create(const struct profile *profile, const struct metric_view *metric,
                                 bool full_names)
{
    struct analysis *analysis = xcalloc(1, sizeof *analysis);
    analysis->profile = profile;
    analysis->metric = *metric;
    analysis->population = population_of(profile, metric);
    analysis->full_names = full_names;
    names_init(&analysis->names, profile, full_names);

    call_tree_of_frames(profile, metric, &analysis->frames);
    VEC_EACH (frame, &profile->frames)
        VEC_PUSH(&analysis->function_of_frame, frame->function);
    call_tree_costs_by_key(&analysis->frames, analysis->function_of_frame.items,
                           &analysis->functions);
    VEC_RESIZE(&analysis->functions, profile->functions.count);

    VEC_RESIZE(&analysis->calls, profile->functions.count);
    VEC_EACH (arc, &profile->arcs)
        analysis->calls.items[arc->callee] += arc->calls;
    if (profile->stacks_estimated) {
        cycles_find(profile, &analysis->cycles);
        take_totals_from_arcs(analysis);
    }
    VEC_RESIZE(&analysis->cycles, profile->functions.count);
    return analysis;
}

void analysis_destroy(struct analysis *analysis)
{
    if (!analysis)
        return;
    names_deinit(&analysis->names);
    call_tree_deinit(&analysis->frames);
    vec_deinit(&analysis->function_of_frame);
    vec_deinit(&analysis->functions);
    vec_deinit(&analysis->calls);
    vec_deinit(&analysis->cycles);
    free(analysis);
}

const char *analysis_module(const struct analysis *analysis, function_id function)
{
    const struct profile *profile = analysis->profile;
    module_id module = profile->functions.items[function].module;
    return profile_text(profile, profile->modules.items[module].path);
}

frame_id *analysis_line_of_frame(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    frame_id *lines = xcalloc(profile->frames.count, sizeof *lines);
    CLEANUP(vec_deinit) VEC(struct frame) distinct = {0};
    CLEANUP(hash_index_deinit) struct hash_index index = {0};
    CLEANUP(free_p) frame_id *firsts = xcalloc(profile->frames.count, sizeof *firsts);
    for (frame_id id = 0; id < profile->frames.count; id++) {
        const struct frame *frame = &profile->frames.items[id];
        struct frame line = {.function = frame->function, .file = frame->file, .line = frame->line};
        size_t known = distinct.count;
        uint32_t position = VEC_INTERN(&distinct, &index, &line);
        if (position == known)
            firsts[position] = id;
        lines[id] = firsts[position];
    }
    return lines;
}

void analysis_function_tree(const struct analysis *analysis, struct call_tree *tree)
{
    const struct call_tree *frames = &analysis->frames;
    CLEANUP(free_p) uint32_t *places = xcalloc(frames->nodes.count, sizeof *places);
    call_tree_init(tree);
    call_tree_charge(tree, TREE_ROOT, frames->nodes.items[TREE_ROOT].self);
    for (uint32_t i = 1; i < frames->nodes.count; i++) {
        uint32_t caller = places[frames->nodes.items[i].parent];
        function_id function = analysis_node_function(analysis, i);
        bool calls_itself = tree->nodes.items[caller].key == function;
        places[i] = calls_itself ? caller : call_tree_child(tree, caller, function);
        call_tree_charge(tree, places[i], frames->nodes.items[i].self);
    }
    call_tree_finish(tree);
    call_tree_sort(tree, NULL);
}

struct error *analysis_expect_samples(const struct analysis *analysis)
{
    if (analysis->population.total > 0)
        return NULL;
    if (analysis_is_filtered(analysis))
        return error_hint(error_new(ERROR_NOT_FOUND, "no samples of '%s' pass the filters",
                                    analysis->metric.name),
                          "`sonde info` shows the profile's duration, threads and labels");
    CLEANUP(vec_deinit) metric_view_vec views = {0};
    CLEANUP(buffer_deinit) struct buffer others = {0};
    profile_metric_views(analysis->profile, &views);
    VEC_EACH (view, &views) {
        if (profile_total(analysis->profile, view).value > 0)
            buffer_printf(&others, "%s%s", others.size ? ", " : "", view->name);
    }
    struct error *err = error_new(
        ERROR_NOT_FOUND, "the profile is empty: it has no samples of '%s'", analysis->metric.name);
    if (others.size)
        return error_hint(err, "choose with --metric one that has some: %s", buffer_text(&others));
    return error_hint(err, "record for longer or with a higher -F; for a program that mostly "
                           "waits, record with --wall");
}
