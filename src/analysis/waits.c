#include "analysis/waits.h"

#include "base/text.h"
#include "profile/facts.h"

enum {
    MAX_REASONS = 16, // the recorder knows fewer
};

static bool find_waits(const struct analysis *analysis, metric_id *waits)
{
    const struct profile *profile = analysis->profile;
    const metric_id stored[] = {analysis->metric.first, analysis->metric.second};
    for (size_t i = 0; i < ARRAY_SIZE(stored) && stored[i] < profile->metrics.count; i++) {
        *waits = stored[i];
        if (text_equal(profile_text(profile, profile->metrics.items[*waits].name), METRIC_OFF_CPU))
            return !analysis->metric.counts;
    }
    return false;
}

// By labels_id, for the caller to free.
static string_id *reasons_of_labels(const struct profile *profile)
{
    string_id *reasons = xcalloc(profile->labels.count, sizeof *reasons);
    for (labels_id labels = 0; labels < profile->labels.count; labels++)
        reasons[labels] = profile_label_value(profile, labels, LABEL_WAIT_REASON);
    return reasons;
}

static int costliest_first(const void *left, const void *right)
{
    const struct wait_total *a = left, *b = right;
    return a->cost != b->cost ? COMPARE(b->cost, a->cost) : strcmp(a->reason, b->reason);
}

void waits_by_reason(const struct analysis *analysis, wait_total_vec *totals)
{
    metric_id waits;
    if (!find_waits(analysis, &waits))
        return;
    CLEANUP(free_p) string_id *reasons = reasons_of_labels(analysis->profile);
    CLEANUP(map_deinit) struct map costs = {0};
    VEC_EACH (sample, &analysis->profile->samples) {
        if (sample->metric == waits && sample->weight)
            *map_slot(&costs, reasons[sample->labels]) += sample->weight;
    }
    VEC_EACH (cost, &costs.entries) {
        string_id reason = (string_id)cost->key;
        const char *name = reason ? profile_text(analysis->profile, reason) : "unknown";
        VEC_PUSH(totals, (struct wait_total){name, reason, cost->value});
    }
    VEC_SORT(totals, costliest_first);
    totals->count = MIN(totals->count, MAX_REASONS);
}

// The same table for the waits of one reason alone.
static void build_part(const struct analysis *analysis, const struct table_request *request,
                       string_id reason, struct map *costs)
{
    metric_id waits = 0;
    find_waits(analysis, &waits);
    CLEANUP(free_p) string_id *reasons = reasons_of_labels(analysis->profile);
    struct profile part = *analysis->profile; // borrows every table but the samples
    memset(&part.samples, 0, sizeof part.samples);
    VEC_EACH (sample, &analysis->profile->samples) {
        if (sample->metric == waits && reasons[sample->labels] == reason)
            VEC_PUSH(&part.samples, *sample);
    }
    struct analysis *of_part = analysis_create(&part, &analysis->metric, true);
    CLEANUP(vec_deinit) cost_table rows = {0};
    error_destroy(cost_table_build(of_part, request, &rows)); // the whole table had no error
    VEC_EACH (row, &rows)
        *map_slot(costs, row->key) = row->cost.total;
    analysis_destroy(of_part);
    vec_deinit(&part.samples);
}

void waits_describe_rows(const struct analysis *analysis, const struct table_request *request,
                         cost_table *table)
{
    CLEANUP(vec_deinit) wait_total_vec totals = {0};
    waits_by_reason(analysis, &totals);
    VEC_EACH (total, &totals) {
        CLEANUP(map_deinit) struct map costs = {0};
        build_part(analysis, request, total->label, &costs);
        VEC_EACH (row, table) {
            const uint64_t *cost = map_find(&costs, row->key);
            row->waiting += cost ? *cost : 0;
            if (cost && *cost > row->wait_reason_cost) {
                row->wait_reason_cost = *cost;
                row->wait_reason = total->reason;
            }
        }
    }
}
