#include "report/json_values.h"

#include <math.h>

#include "analysis/accounting.h"
#include "base/text.h"
#include "profile/facts.h"

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

enum {
    SIGNIFICANT_DIGITS = 12,
};

json_t *json_text(const char *text)
{
    if (!text || !*text)
        return json_null();
    CLEANUP(buffer_deinit) struct buffer valid = {0};
    for (const char *end = text + strlen(text); text < end;) {
        uint32_t code_point;
        size_t length = utf8_decode(text, (size_t)(end - text), &code_point);
        if (length > 0)
            buffer_append(&valid, text, length);
        else
            buffer_append_text(&valid, REPLACEMENT_CHARACTER);
        text += MAX(length, 1);
    }
    return must_allocate(json_string(buffer_text(&valid)));
}

json_t *json_count(uint64_t count)
{
    return json_integer((json_int_t)MIN(count, (uint64_t)INT64_MAX));
}

json_t *json_count_or_null(uint64_t count)
{
    return count ? json_count(count) : json_null();
}

json_t *json_finite(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

void json_add_extent(json_t *object, const struct analysis *analysis)
{
    json_object_set_new(object, "metric", json_text(analysis->metric.name));
    json_object_set_new(object, "unit", json_text(analysis->metric.unit));
    json_object_set_new(object, "total", json_count(analysis->population.total));
    json_object_set_new(object, "samples", json_count(analysis->population.samples));
}

json_t *json_warnings(const struct analysis *analysis)
{
    CLEANUP(warnings_deinit) warning_vec warnings = {0};
    warnings_find(analysis, &warnings);
    json_t *list = json_array();
    VEC_EACH (warning, &warnings)
        json_array_append_new(list, json_text(*warning));
    return list;
}

void json_add_share(json_t *object, const struct analysis *analysis, uint64_t cost)
{
    struct share share = population_share(&analysis->population, cost);
    struct interval bounds = share.exact ? (struct interval){NAN, NAN} : share.bounds;
    json_object_set_new(object, "share", json_finite(share.value));
    json_object_set_new(object, "share_low", json_finite(bounds.low));
    json_object_set_new(object, "share_high", json_finite(bounds.high));
    json_object_set_new(object, "speedup", json_finite(speedup_without(share.value)));
    json_object_set_new(object, "speedup_low", json_finite(speedup_without(bounds.low)));
    json_object_set_new(object, "speedup_high", json_finite(speedup_without(bounds.high)));
}

void json_add_cost(json_t *object, const struct analysis *analysis, struct cost cost)
{
    json_object_set_new(object, "self", json_count(cost.self));
    json_object_set_new(object, "total", json_count(cost.total));
    json_add_share(object, analysis, cost.total);
}

json_t *json_place(const struct analysis *analysis, const struct cost_row *row)
{
    json_t *object = json_object();
    json_object_set_new(object, "name", json_text(row->name));
    if (row->function)
        json_object_set_new(object, "full_name",
                            json_text(profile_function_name(analysis->profile, row->function)));
    json_object_set_new(object, "module", json_text(row->module));
    json_object_set_new(object, "file", json_text(row->file));
    json_object_set_new(object, "line", json_count_or_null(row->line));
    return object;
}

json_t *json_row(const struct analysis *analysis, const struct cost_row *row)
{
    json_t *object = json_place(analysis, row);
    if (row->pid)
        json_object_set_new(object, "pid", json_count(row->pid));
    if (row->tid)
        json_object_set_new(object, "tid", json_count(row->tid));
    json_add_cost(object, analysis, row->cost);
    json_object_set_new(object, "calls", json_count_or_null(row->calls));
    if (row->waiting) {
        json_object_set_new(object, "waiting", json_count(row->waiting));
        json_object_set_new(object, "wait_reason", json_text(row->wait_reason));
    }
    if (analysis->cycles.items[row->function])
        json_object_set_new(object, "cycle", json_count(analysis->cycles.items[row->function]));
    return object;
}

json_t *json_heading(const struct analysis *analysis)
{
    const struct population *population = &analysis->population;
    json_t *report = json_object();
    json_add_extent(report, analysis);
    json_object_set_new(report, "unfiltered_total",
                        json_count(MAX(analysis->unfiltered_total, population->total)));
    json_object_set_new(report, "effective_samples",
                        json_finite(population->exact ? NAN : population->effective));
    json_object_set_new(report, "exact", json_boolean(population->exact));
    json_object_set_new(report, "stacks_estimated",
                        json_boolean(analysis->profile->stacks_estimated));
    json_object_set_new(report, "lost_samples",
                        json_count(profile_counter(analysis->profile, COUNTER_LOST)));
    json_object_set_new(report, "warnings", json_warnings(analysis));
    return report;
}

void json_write_and_release(json_t *value, FILE *out)
{
    // Whoever closes the stream reports a failed write.
    json_dumpf(value, out,
               JSON_INDENT(1) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
    fputc('\n', out);
    json_decref(value);
}
