#include "report/json_values.h"

#include <math.h>

#include "analysis/accounting.h"
#include "base/text.h"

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

void json_write_and_release(json_t *value, FILE *out)
{
    // Whoever closes the stream reports a failed write.
    json_dumpf(value, out,
               JSON_INDENT(1) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
    fputc('\n', out);
    json_decref(value);
}
