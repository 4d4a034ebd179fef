#include <math.h>

#include "analysis/accounting.h"
#include "analysis/contents.h"
#include "analysis/module_list.h"
#include "base/text.h"
#include "profile/facts.h"
#include "report/info.h"
#include "report/json_values.h"

static json_t *ratio_json(uint64_t part, uint64_t whole)
{
    return json_finite(whole ? (double)part / (double)whole : NAN);
}

// Keys come from the file, and may be any bytes.
static void set_member(json_t *object, const char *key, json_t *value)
{
    json_t *valid = json_text(key);
    json_object_set_new(object, json_string_value(valid) ?: "", value);
    json_decref(valid);
}

static void add_facts(json_t *info, const struct profile *profile)
{
    static const char *const keys[] = {FACT_COMMAND, FACT_EXECUTABLE, FACT_DIRECTORY,
                                       FACT_HOST,    FACT_KERNEL,     FACT_ENGINE};
    json_object_set_new(info, "format", json_text(profile_fact(profile, FACT_FORMAT) ?: "sonde"));
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
        json_object_set_new(info, keys[i], json_text(profile_fact(profile, keys[i])));
    uint64_t hertz = 0;
    parse_u64(profile_fact(profile, FACT_FREQUENCY) ?: "", &hertz);
    json_object_set_new(info, FACT_FREQUENCY, json_count_or_null(hertz));
    json_object_set_new(info, "start_ns", json_count_or_null(profile->start_ns));
    json_object_set_new(info, "duration_ns", json_count_or_null(profile->duration_ns));
}

static json_t *truncated_json(const struct profile *profile)
{
    json_t *causes = json_object();
    VEC_EACH (counter, &profile->counters) {
        const char *cause = accounting_cut_cause(profile, counter);
        if (cause)
            set_member(causes, cause, json_count(counter->value));
    }
    return causes;
}

static void add_accounting(json_t *info, const struct profile *profile)
{
    struct accounting sums = accounting_of(profile);
    json_object_set_new(info, "stacks", json_count(sums.stacks));
    json_object_set_new(info, "whole_stacks", json_count(sums.whole_stacks));
    json_object_set_new(info, "whole_share", ratio_json(sums.whole_stacks, sums.stacks));
    json_object_set_new(info, "truncated", truncated_json(profile));
    json_object_set_new(info, "no_user_stack", json_count(sums.no_user_stack));
    json_object_set_new(info, "kernel_unwound", json_count(sums.kernel_unwound));
    json_object_set_new(info, "kernel_unwound_share", ratio_json(sums.kernel_unwound, sums.stacks));
    json_object_set_new(info, "lost_samples", json_count(sums.lost_samples));
    json_object_set_new(info, "throttled", json_count(sums.throttled));
    json_object_set_new(info, "sampled_cpu_ns", json_count(sums.sampled_cpu_ns));
    json_object_set_new(info, "charged_cpu_ns", json_count_or_null(sums.charged_cpu_ns));
    json_object_set_new(info, "charged_system_ns",
                        sums.charged_cpu_ns ? json_count(sums.charged_system_ns) : json_null());
    json_object_set_new(info, "stacks_estimated", json_boolean(profile->stacks_estimated));
}

static json_t *metrics_json(const struct profile *profile)
{
    CLEANUP(vec_deinit) metric_view_vec views = {0};
    profile_metric_views(profile, &views);
    json_t *list = json_array();
    VEC_EACH (view, &views) {
        struct metric_total total = profile_total(profile, view);
        json_t *object = json_object();
        json_object_set_new(object, "name", json_text(view->name));
        json_object_set_new(object, "unit", json_text(view->unit));
        json_object_set_new(object, "total", json_count(total.value));
        json_object_set_new(object, "samples", json_count(total.count));
        json_object_set_new(object, "exact", json_boolean(view->flags & METRIC_EXACT));
        json_array_append_new(list, object);
    }
    return list;
}

static void add_contents(json_t *info, const struct profile *profile)
{
    CLEANUP(contents_deinit) struct contents contents = contents_of(profile);
    json_t *labels = json_array();
    VEC_EACH (key, &contents.label_keys)
        json_array_append_new(labels, json_text(*key));
    json_object_set_new(info, "processes", json_count(contents.processes));
    json_object_set_new(info, "threads", json_count(contents.threads));
    json_object_set_new(info, "labels", labels);
    json_object_set_new(info, "calls", json_count_or_null(contents.calls));
}

static json_t *modules_json(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    CLEANUP(vec_deinit) module_use_vec modules = {0};
    module_list_build(analysis, &modules);
    json_t *list = json_array();
    VEC_EACH (use, &modules) {
        const struct module *module = &profile->modules.items[use->module];
        if (!use->module)
            continue;
        json_t *object = json_object();
        json_object_set_new(object, "path", json_text(profile_text(profile, module->path)));
        json_object_set_new(object, "build_id", json_text(profile_text(profile, module->build_id)));
        json_object_set_new(object, "symbols", json_text(module_naming_word(module)));
        json_object_set_new(object, "self", json_count(use->cost.self));
        json_object_set_new(object, "total", json_count(use->cost.total));
        json_object_set_new(object, "unnamed", json_count(use->unnamed));
        json_object_set_new(object, "remedy", json_text(module_remedy(profile, use)));
        json_array_append_new(list, object);
    }
    return list;
}

static void add_statements(json_t *info, const struct profile *profile)
{
    json_t *facts = json_object(), *counters = json_object();
    VEC_EACH (fact, &profile->facts)
        set_member(facts, profile_text(profile, fact->key),
                   json_text(profile_text(profile, fact->value)));
    VEC_EACH (counter, &profile->counters)
        set_member(counters, profile_text(profile, counter->key), json_count(counter->value));
    json_object_set_new(info, "facts", facts);
    json_object_set_new(info, "counters", counters);
}

void info_write_json(const struct analysis *analysis, FILE *out)
{
    const struct profile *profile = analysis->profile;
    json_t *info = json_object();
    add_facts(info, profile);
    json_add_extent(info, analysis);
    add_accounting(info, profile);
    add_contents(info, profile);
    json_object_set_new(info, "metrics", metrics_json(profile));
    json_object_set_new(info, "modules", modules_json(analysis));
    add_statements(info, profile);
    json_object_set_new(info, "warnings", json_warnings(analysis));
    json_write_and_release(info, out);
}
