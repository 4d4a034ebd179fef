/**
 * Whether a cost changed by more than its noise. With one run a side the noise is that of sampling;
 * with more it is the spread between the runs, and never less than that of sampling.
 */
#pragma once

#include "analysis/population.h"

enum side {
    SIDE_BASE,
    SIDE_NEW,
    SIDE_COUNT,
};

/** One cost over the runs of one side. A run that lacks the cost adds nothing. */
struct series {
    double sum;
    double squares;
    double sampling_variance; // summed
};

void series_add(struct series *series, const struct population *population, uint64_t cost);

struct change {
    double mean[SIDE_COUNT];     // of one run
    double variance[SIDE_COUNT]; // of the mean
    size_t runs[SIDE_COUNT];
};

struct change change_between(const struct series series[SIDE_COUNT], const size_t runs[SIDE_COUNT]);

static inline double change_amount(const struct change *change)
{
    return change->mean[SIDE_NEW] - change->mean[SIDE_BASE];
}

/** Whether noise alone would give so large a difference less often than `chance`. */
bool change_exceeds_noise(const struct change *change, double chance);

/** The 95% interval of new over base. Where a side is 0, it reaches to 0 or INFINITY. */
struct interval change_ratio_bounds(const struct change *change);
