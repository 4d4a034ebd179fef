/**
 * Choosing what to measure. Besides the metrics that a profile stores there are two derived ones:
 * `samples` counts the observations of the default metric, and `wall` is `cpu` plus `off-cpu`.
 */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

#define METRIC_SAMPLES "samples"
#define METRIC_CPU "cpu"
#define METRIC_OFF_CPU "off-cpu"
#define METRIC_WALL "wall"
#define METRIC_ALLOCATED "allocated"
#define METRIC_ALLOCATIONS "allocations"
#define METRIC_PEAK "peak"
#define METRIC_LEAKED "leaked"
#define METRIC_CHURN "churn"

#define UNIT_NANOSECONDS "nanoseconds"
#define UNIT_BYTES "bytes"
#define UNIT_COUNT "count"

enum {
    MAX_METRICS = 256
};

/** Its strings are borrowed from the profile. */
struct metric_view {
    const char *name;
    const char *unit;
    uint32_t flags;
    metric_id first, second; // the stored metrics that it adds up; often the same one
    bool counts;             // a sample's value is its count, not its weight
};

typedef VEC(struct metric_view) metric_view_vec;

static inline bool metric_view_has(const struct metric_view *view, const struct sample *sample)
{
    return sample->metric == view->first || sample->metric == view->second;
}

/** What a sample adds to the view: 0 for a sample of another metric. */
static inline uint64_t metric_view_value(const struct metric_view *view,
                                         const struct sample *sample)
{
    if (!metric_view_has(view, sample))
        return 0;
    return view->counts ? sample->count : sample->weight;
}

/** Appends every view on offer. The default comes first: `wall` if there is one. */
void profile_metric_views(const struct profile *profile, metric_view_vec *views);

/** The view of that name, or the default for NULL. The error lists what is on offer. */
MUST_USE struct error *profile_metric_view(const struct profile *profile, const char *name,
                                           struct metric_view *view);

struct metric_total {
    uint64_t value;
    uint64_t count;
};

struct metric_total profile_total(const struct profile *profile, const struct metric_view *view);

/**
 * Refuses a profile whose weights, counts, calls or costs add up past INT64_MAX, or that has more
 * than MAX_METRICS. Every reader and merge checks this, so no sum over a profile's samples can
 * overflow.
 */
MUST_USE struct error *profile_check_totals(const struct profile *profile);

/** Keeps, of each snapshot metric and process, only the rows with the latest time. */
void profile_keep_last_snapshots(struct profile *profile);
