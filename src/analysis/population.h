/** The samples of one metric as a whole, and how far a share of them can be trusted. */
#pragma once

#include "analysis/interval.h"
#include "profile/metric.h"

struct population {
    uint64_t total;   // in the metric's unit
    uint64_t samples; // observations
    double effective; // as many samples of equal weight would tell as much (Kish)
    bool exact;       // counted, not sampled
};

struct population population_of(const struct profile *profile, const struct metric_view *metric);

struct share {
    double value;           // 0 to 1
    struct interval bounds; // 95%; equal to `value` when exact
    bool exact;
};

struct share population_share(const struct population *population, uint64_t cost);

/** The same without the bounds, which take some work. */
static inline double population_fraction(const struct population *population, uint64_t cost)
{
    return population->total ? (double)cost / (double)population->total : 0;
}

/** The variance that sampling gives a cost, taking samples to come as a Poisson process. */
static inline double population_variance(const struct population *population, double cost)
{
    if (population->exact || population->effective <= 0)
        return 0;
    return cost * (double)population->total / population->effective;
}
