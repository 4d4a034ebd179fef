#include "analysis/accounting.h"

#include "analysis/own_code.h"
#include "base/text.h"
#include "profile/facts.h"

#define ENOUGH_SAMPLES 100
#define NOTABLE_LOSS 0.01    // share of cut stacks, or of lost samples
#define NOTABLE_UNNAMED 0.05 // share of the cost that is in one module's nameless code
#define NOTABLE_LINELESS 0.2

struct accounting accounting_of(const struct profile *profile)
{
    struct accounting accounting = {
        .whole_stacks = profile_counter(profile, COUNTER_WHOLE_STACKS),
        .no_user_stack = profile_counter(profile, COUNTER_NO_USER_STACK),
        .kernel_unwound = profile_counter(profile, COUNTER_KERNEL_UNWOUND),
        .lost_samples = profile_counter(profile, COUNTER_LOST),
        .throttled = profile_counter(profile, COUNTER_THROTTLED),
        .charged_system_ns = profile_counter(profile, COUNTER_CHARGED_SYSTEM_NS),
    };
    uint64_t sought = profile_counter(profile, COUNTER_STACKS);
    accounting.stacks = sought - MIN(sought, accounting.no_user_stack);
    accounting.charged_cpu_ns =
        profile_counter(profile, COUNTER_CHARGED_USER_NS) + accounting.charged_system_ns;

    CLEANUP(vec_deinit) metric_view_vec views = {0};
    profile_metric_views(profile, &views);
    VEC_EACH (view, &views) {
        if (text_equal(view->name, METRIC_CPU) && text_equal(view->unit, UNIT_NANOSECONDS))
            accounting.sampled_cpu_ns = profile_total(profile, view).value;
    }
    return accounting;
}

static void warn_of_few_samples(const struct analysis *analysis, warning_vec *warnings)
{
    const struct population *population = &analysis->population;
    if (population->exact || population->samples == 0 || population->samples >= ENOUGH_SAMPLES)
        return;
    bool heap = text_equal(analysis->metric.unit, UNIT_BYTES) ||
                text_equal(analysis->metric.name, METRIC_ALLOCATIONS);
    VEC_PUSH(warnings,
             xasprintf("Too few samples (%s) to trust small differences. Record for longer, or %s.",
                       format_count(population->samples).text,
                       heap ? "with --heap=all" : "with a higher rate, such as -F 9999"));
}

static void warn_of_cut_stacks(const struct analysis *analysis, warning_vec *warnings)
{
    const struct tree_node *nodes = analysis->frames.nodes.items;
    uint64_t cut = 0;
    for (uint32_t root = nodes[TREE_ROOT].first_child; root; root = nodes[root].next_sibling) {
        function_id function = analysis_node_function(analysis, root);
        if (text_equal(analysis_name(analysis, function), FRAME_TRUNCATED))
            cut += nodes[root].total;
    }
    double share = population_fraction(&analysis->population, cut);
    if (share < NOTABLE_LOSS)
        return;
    const char *engine = profile_fact(analysis->profile, FACT_ENGINE);
    const char *remedy = engine && text_equal(engine, "bpf")
                             ? "`sonde info` gives the causes; code with no unwind tables needs "
                               "-fasynchronous-unwind-tables or frame pointers"
                             : "Record as root, where the bpf engine reaches further";
    VEC_PUSH(warnings, xasprintf("%.1f%% of the cost has cut stacks, under " FRAME_TRUNCATED
                                 ", so outer callers read too low. %s.",
                                 100 * share, remedy));
}

static void warn_of_lost_samples(const struct profile *profile, warning_vec *warnings)
{
    uint64_t lost = profile_counter(profile, COUNTER_LOST);
    double taken = (double)lost + (double)profile_counter(profile, COUNTER_STACKS);
    if (lost > 0 && (double)lost >= NOTABLE_LOSS * taken)
        VEC_PUSH(warnings, xasprintf("%s samples were lost, so busy moments may read too low. "
                                     "Record with a lower -F.",
                                     format_count(lost).text));
}

struct module_gaps {
    uint64_t unnamed;
    uint64_t lineless;
};

static void warn_of_module(const struct analysis *analysis, module_id id, struct module_gaps gaps,
                           warning_vec *warnings)
{
    const struct module *module = &analysis->profile->modules.items[id];
    const char *name = id ? path_basename(profile_text(analysis->profile, module->path)) : "code";
    double unnamed = population_fraction(&analysis->population, gaps.unnamed);
    double lineless = population_fraction(&analysis->population, gaps.lineless);
    if (unnamed >= NOTABLE_UNNAMED) {
        const char *remedy = module->kind == MODULE_KERNEL
                                 ? "Record as root to read the kernel's symbols"
                                 : "Build it with -g and do not strip it, install its debug "
                                   "package, or give --debug-dir or DEBUGINFOD_URLS";
        VEC_PUSH(warnings, xasprintf("Symbols are missing for %s, which has %.1f%% of the cost in "
                                     "functions with no name. %s.",
                                     name, 100 * unnamed, remedy));
    } else if (lineless >= NOTABLE_LINELESS && own_code_module(analysis->profile, id)) {
        VEC_PUSH(warnings, xasprintf("%s has no debug information, so it shows no source lines or "
                                     "inlined functions. Build it with -g.",
                                     name));
    }
}

static void warn_of_missing_symbols(const struct analysis *analysis, warning_vec *warnings)
{
    const struct profile *profile = analysis->profile;
    CLEANUP(free_p) struct module_gaps *gaps = xcalloc(profile->modules.count, sizeof *gaps);
    for (function_id function = 1; function < profile->functions.count; function++) {
        module_id module = profile->functions.items[function].module;
        struct cost cost = analysis->functions.items[function];
        const char *name = profile_function_name(profile, function);
        if (name_is_offset(name))
            gaps[module].unnamed += cost.self;
        if (profile->modules.items[module].naming == NAMING_SYMBOLS)
            gaps[module].lineless = MAX(gaps[module].lineless, cost.total);
    }
    for (module_id module = 0; module < profile->modules.count; module++)
        warn_of_module(analysis, module, gaps[module], warnings);
}

void warnings_find(const struct analysis *analysis, warning_vec *warnings)
{
    const struct profile *profile = analysis->profile;
    VEC_EACH (warning, &profile->warnings)
        VEC_PUSH(warnings, xstrdup(profile_text(profile, *warning)));
    warn_of_few_samples(analysis, warnings);
    warn_of_cut_stacks(analysis, warnings);
    warn_of_lost_samples(profile, warnings);
    warn_of_missing_symbols(analysis, warnings);
}

void warnings_deinit(warning_vec *warnings)
{
    VEC_EACH (warning, warnings)
        free(*warning);
    vec_deinit(warnings);
}
