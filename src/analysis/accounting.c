#include "analysis/accounting.h"

#include <math.h>

#include "analysis/module_list.h"
#include "base/text.h"
#include "profile/facts.h"

#define ENOUGH_SAMPLES 100
#define NOTABLE_LOSS 0.01    // share of cut stacks, or of lost samples
#define NOTABLE_UNNAMED 0.05 // share of the cost that is in one module's nameless code
#define NOTABLE_LINELESS 0.05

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

const char *accounting_cut_cause(const struct profile *profile, const struct counter *counter)
{
    const char *key = profile_text(profile, counter->key);
    if (!counter->value || !text_starts_with(key, COUNTER_TRUNCATED_PREFIX))
        return NULL;
    return key + strlen(COUNTER_TRUNCATED_PREFIX);
}

static void warn_of_few_samples(const struct analysis *analysis, warning_vec *warnings)
{
    const struct population *population = &analysis->population;
    if (population->exact || population->total == 0 ||
        round(population->effective) >= ENOUGH_SAMPLES)
        return;
    const char *remedy = "Record for longer, or with a higher rate, such as -F 9999";
    if (text_equal(analysis->metric.unit, UNIT_BYTES) ||
        text_equal(analysis->metric.name, METRIC_ALLOCATIONS))
        remedy = "Record with --heap=all for exact figures";
    CLEANUP(buffer_deinit) struct buffer count = {0};
    buffer_append_text(&count, format_count(population->samples).text);
    if (population->samples >= ENOUGH_SAMPLES)
        buffer_printf(&count, ", of such unequal weights that they count as %.0f",
                      population->effective);
    VEC_PUSH(warnings, xasprintf("Too few samples (%s) to trust small differences. %s.",
                                 buffer_text(&count), remedy));
}

static const char *remedy_for_cut_stacks(const struct profile *profile)
{
    const char *engine = profile_fact(profile, FACT_ENGINE);
    if (engine && text_equal(engine, "bpf"))
        return "`sonde info` gives the causes; code with no unwind tables needs "
               "-fasynchronous-unwind-tables or frame pointers";
    // Root would not help the other tool that made the file.
    if (profile_fact(profile, FACT_FORMAT))
        return "`sudo sonde record` reaches the furthest";
    return "Record as root, where the bpf engine reaches further";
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
    VEC_PUSH(warnings, xasprintf("%.1f%% of the cost has cut stacks, under " FRAME_TRUNCATED
                                 ", so outer callers read too low. %s.",
                                 100 * share, remedy_for_cut_stacks(analysis->profile)));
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

static void warn_of_missing_symbols(const struct analysis *analysis, warning_vec *warnings)
{
    const struct profile *profile = analysis->profile;
    CLEANUP(vec_deinit) module_use_vec modules = {0};
    module_list_build(analysis, &modules);
    VEC_EACH (use, &modules) {
        const struct module *module = &profile->modules.items[use->module];
        const char *name =
            use->module ? path_basename(profile_text(profile, module->path)) : "some code";
        const char *remedy = module_remedy(profile, use);
        double unnamed = population_fraction(&analysis->population, use->unnamed);
        double self = population_fraction(&analysis->population, use->cost.self);
        if (remedy && unnamed >= NOTABLE_UNNAMED)
            VEC_PUSH(warnings, xasprintf("Symbols are missing for %s, which has %.1f%% of the cost "
                                         "in functions with no name. %s.",
                                         name, 100 * unnamed, remedy));
        else if (remedy && module->naming == NAMING_SYMBOLS && module->kind == MODULE_USER &&
                 self >= NOTABLE_LINELESS)
            VEC_PUSH(warnings, xasprintf("%s has no debug information, so it shows no source "
                                         "lines or inlined functions. %s.",
                                         name, remedy));
    }
}

void warnings_of_samples(const struct analysis *analysis, warning_vec *warnings)
{
    const struct profile *profile = analysis->profile;
    VEC_EACH (warning, &profile->warnings)
        VEC_PUSH(warnings, xstrdup(profile_text(profile, *warning)));
    warn_of_few_samples(analysis, warnings);
    warn_of_cut_stacks(analysis, warnings);
    warn_of_lost_samples(profile, warnings);
}

void warnings_find(const struct analysis *analysis, warning_vec *warnings)
{
    warnings_of_samples(analysis, warnings);
    warn_of_missing_symbols(analysis, warnings);
}

void warnings_deinit(warning_vec *warnings)
{
    VEC_EACH (warning, warnings)
        free(*warning);
    vec_deinit(warnings);
}
