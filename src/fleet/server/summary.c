#include "fleet/server/summary.h"

#include "profile/metric.h"
#include "report/json_values.h"

enum {
    USUAL_TIMELINE_POINTS = 400
};

static json_t *describe_range(const struct match *match)
{
    return must_allocate(json_pack("{sIsI}", "from", (json_int_t)match->scope.range.from_s, "to",
                                   (json_int_t)match->scope.range.to_s));
}

/** The metric that an answer adds up. */
struct measure {
    const char *name;
    const struct series *example; // NULL if no series has it
};

static bool is_part_of(const struct series *series, const char *metric)
{
    return text_equal(series->metric, metric) ||
           (text_equal(metric, METRIC_WALL) &&
            (text_equal(series->metric, METRIC_CPU) || text_equal(series->metric, METRIC_OFF_CPU)));
}

static struct measure choose_measure(const struct match *match, const char *metric)
{
    const struct series *best = NULL;
    VEC_EACH (series, &match->list.series)
        if ((!metric || is_part_of(series, metric)) &&
            (!best || series_compare_metrics(series, best) < 0))
            best = series;
    if (!metric)
        metric = best ? best->metric : METRIC_CPU;
    return (struct measure){metric, best};
}

static bool measure_has(struct measure measure, const struct series *series)
{
    return measure.example && is_part_of(series, measure.name) &&
           text_equal(series->unit, measure.example->unit);
}

static bool measure_is_snapshot(struct measure measure)
{
    return measure.example && measure.example->flags & METRIC_SNAPSHOT;
}

static json_t *describe_measure(const struct match *match, struct measure measure)
{
    json_t *answer = describe_range(match);
    json_object_set_new(answer, "metric", json_text(measure.name));
    json_object_set_new(answer, "unit",
                        measure.example ? json_text(measure.example->unit) : json_null());
    return answer;
}

static json_t *describe_sum(const char *name, json_t *value, struct point sum)
{
    return must_allocate(json_pack("{sosIsI}", name, value, "total", (json_int_t)sum.weight,
                                   "samples", (json_int_t)sum.count));
}

int64_t summary_choose_step(const struct store_scope *scope)
{
    static const int64_t steps_s[] = {10,     30,         MINUTE_S,   5 * MINUTE_S, 15 * MINUTE_S,
                                      HOUR_S, 3 * HOUR_S, 6 * HOUR_S, DAY_S};
    int64_t least_s = (scope->range.to_s - scope->range.from_s) / USUAL_TIMELINE_POINTS;
    for (size_t i = 0; i < ARRAY_SIZE(steps_s); i++)
        if (steps_s[i] >= least_s)
            return steps_s[i];
    return time_ceil(least_s, DAY_S);
}

struct error *summary_timeline(const struct match *match, const char *metric, int64_t step_s,
                               json_t **out)
{
    struct time_range range = match->scope.range;
    if (range.from_s < match->scope.horizons.detail_s)
        step_s = time_ceil(step_s, HOUR_S);
    if ((range.to_s - range.from_s) / step_s > MAX_TIMELINE_POINTS)
        return error_new(ERROR_LIMIT, "the step cuts the range into more than %d points",
                         MAX_TIMELINE_POINTS);
    struct measure measure = choose_measure(match, metric);
    if (measure_is_snapshot(measure))
        return error_new(ERROR_USAGE, "'%s' is a snapshot, which cannot be added up over time",
                         measure.name);
    CLEANUP(vec_deinit) u64_vec keys = {0};
    VEC_EACH (series, &match->list.series)
        if (measure_has(measure, series))
            VEC_PUSH(&keys, series->key);
    CLEANUP(sums_deinit) struct sums sums = {0};
    TRY(match_sum(match, (struct sum_request){.series = keys, .by = SUM_BY_TIME, .step_s = step_s},
                  &sums));

    json_t *points = json_array();
    for (int64_t time_s = time_floor(range.from_s, step_s); time_s < range.to_s; time_s += step_s)
        json_array_append_new(
            points, describe_sum("time", json_integer(time_s), sums_get(&sums, (uint64_t)time_s)));
    *out = describe_measure(match, measure);
    json_object_set_new(*out, "step", json_integer(step_s));
    json_object_set_new(*out, "points", points);
    return NULL;
}

/** Leaves in `sums` a point for each series that has samples in the range. */
static struct error *sum_each_series(const struct match *match, struct sums *sums)
{
    CLEANUP(vec_deinit) u64_vec flows = {0}, snapshots = {0};
    VEC_EACH (series, &match->list.series) {
        u64_vec *keys = series->flags & METRIC_SNAPSHOT ? &snapshots : &flows;
        VEC_PUSH(keys, series->key);
    }
    TRY(match_sum(match, (struct sum_request){.series = flows, .by = SUM_BY_SERIES}, sums));
    return match_sum(
        match, (struct sum_request){.series = snapshots, .by = SUM_BY_SERIES, .latest_only = true},
        sums);
}

static bool has_samples(struct point sum)
{
    return sum.count || sum.weight;
}

static int compare_heaviest_first(const void *left, const void *right)
{
    const struct point *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->key, b->key);
}

struct error *summary_values(const struct match *match, const char *metric, const char *label,
                             json_t **out)
{
    CLEANUP(sums_deinit) struct sums by_series = {0}, by_value = {0};
    TRY(sum_each_series(match, &by_series));
    struct measure measure = choose_measure(match, metric);
    CLEANUP(interner_deinit) struct interner values = {0};
    VEC_EACH (series, &match->list.series) {
        const char *value = labels_get(&series->labels, label);
        struct point sum = sums_get(&by_series, series->key);
        if (!*value || !has_samples(sum))
            continue;
        if (!measure_has(measure, series))
            sum = (struct point){0}; // still listed, for it has other metrics
        sum.key = interner_add(&values, value, strlen(value));
        sums_add(&by_value, sum);
    }

    VEC_SORT(&by_value.points, compare_heaviest_first);
    json_t *rows = json_array();
    VEC_EACH (sum, &by_value.points)
        json_array_append_new(
            rows,
            describe_sum("value", json_text(interner_text(&values, (uint32_t)sum->key)), *sum));
    *out = describe_measure(match, measure);
    json_object_set_new(*out, "values", rows);
    return NULL;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(((const struct interned *)a)->text, ((const struct interned *)b)->text);
}

/** Leaves `names` fit only to be freed. */
static json_t *sorted_names(struct interner *names)
{
    VEC_SORT(&names->strings, compare_texts);
    json_t *array = json_array();
    VEC_EACH (name, &names->strings)
        json_array_append_new(array, json_text(name->text));
    return array;
}

struct error *summary_labels(const struct match *match, json_t **out)
{
    CLEANUP(sums_deinit) struct sums by_series = {0};
    TRY(sum_each_series(match, &by_series));
    CLEANUP(interner_deinit) struct interner labels = {0}, metrics = {0};
    VEC_EACH (series, &match->list.series) {
        if (!has_samples(sums_get(&by_series, series->key)))
            continue;
        interner_add(&metrics, series->metric, strlen(series->metric));
        VEC_EACH (label, &series->labels)
            interner_add(&labels, label->key, strlen(label->key));
    }
    *out = describe_range(match);
    json_object_set_new(*out, "labels", sorted_names(&labels));
    json_object_set_new(*out, "metrics", sorted_names(&metrics));
    return NULL;
}
