#include <math.h>

#include "report/diff.h"
#include "report/json_values.h"

static void set_real(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, json_finite(value));
}

static json_t *side_json(const struct comparison *comparison, enum side side, double mean)
{
    json_t *object = json_object();
    json_object_set_new(object, "runs", json_count(comparison->runs[side]));
    set_real(object, "total", mean);
    json_object_set_new(object, "samples", json_count(comparison->samples[side]));
    json_object_set_new(object, "lost_samples", json_count(comparison->lost_samples[side]));
    return object;
}

static json_t *row_json(const struct change_row *row, const struct change *whole)
{
    json_t *object = json_object();
    json_object_set_new(object, "name", json_text(row->name));
    json_object_set_new(object, "full_name", json_text(row->full_name));
    set_real(object, "base_self", row->self.mean[SIDE_BASE]);
    set_real(object, "new_self", row->self.mean[SIDE_NEW]);
    set_real(object, "base_total", row->total.mean[SIDE_BASE]);
    set_real(object, "new_total", row->total.mean[SIDE_NEW]);
    set_real(object, "base_share", row->total.mean[SIDE_BASE] / whole->mean[SIDE_BASE]);
    set_real(object, "new_share", row->total.mean[SIDE_NEW] / whole->mean[SIDE_NEW]);
    set_real(object, "change", change_amount(&row->total));
    set_real(object, "self_change", change_amount(&row->self));
    json_object_set_new(object, "significant", json_boolean(row->total_significant));
    json_object_set_new(object, "self_significant", json_boolean(row->self_significant));
    return object;
}

static void add_verdict(json_t *diff, const struct verdict *verdict, double fail_over)
{
    bool bounded = verdict->bounds.low < verdict->bounds.high;
    struct interval bounds = bounded ? verdict->bounds : (struct interval){NAN, NAN};
    set_real(diff, "change", change_amount(&verdict->change));
    set_real(diff, "growth", verdict->ratio - 1);
    set_real(diff, "growth_low", bounds.low - 1);
    set_real(diff, "growth_high", bounds.high - 1);
    set_real(diff, "speedup", 1 / verdict->ratio);
    set_real(diff, "speedup_low", 1 / bounds.high);
    set_real(diff, "speedup_high", 1 / bounds.low);
    json_object_set_new(diff, "significant", json_boolean(verdict->significant));
    set_real(diff, "fail_over", fail_over);
    json_object_set_new(diff, "failed", json_boolean(verdict_grew_over(verdict, fail_over)));
}

void diff_write_json(const struct comparison *comparison, const struct diff_request *request,
                     FILE *out)
{
    struct verdict verdict = comparison_verdict(comparison);
    const double *means = verdict.change.mean;
    json_t *diff = json_object(), *warnings = json_array(), *list = json_array();
    json_object_set_new(diff, "metric", json_text(comparison->metric.name));
    json_object_set_new(diff, "unit", json_text(comparison->metric.unit));
    json_object_set_new(diff, "base", side_json(comparison, SIDE_BASE, means[SIDE_BASE]));
    json_object_set_new(diff, "new", side_json(comparison, SIDE_NEW, means[SIDE_NEW]));
    add_verdict(diff, &verdict, request->fail_over);
    VEC_EACH (warning, &comparison->warnings)
        json_array_append_new(warnings, json_text(*warning));
    json_object_set_new(diff, "warnings", warnings);

    CLEANUP(vec_deinit) change_table rows = {0};
    comparison_rows(comparison, request->order, &rows);
    VEC_EACH (row, &rows)
        json_array_append_new(list, row_json(row, &verdict.change));
    json_object_set_new(diff, "rows", list);
    json_write_and_release(diff, out);
}
