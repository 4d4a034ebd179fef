#include "analysis/change.h"

#include <math.h>

void series_add(struct series *series, const struct population *population, uint64_t cost)
{
    series->sum += (double)cost;
    series->squares += (double)cost * (double)cost;
    series->sampling_variance += population_variance(population, (double)cost);
}

// The variance of one run's cost.
static double run_variance(const struct series *series, double runs)
{
    double spread =
        runs > 1 ? (series->squares - series->sum * series->sum / runs) / (runs - 1) : 0;
    return fmax(spread, series->sampling_variance / runs);
}

static double welch_degrees(const struct change *change, const size_t runs[SIDE_COUNT])
{
    double whole = 0, parts = 0;
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        whole += change->variance[side];
        parts += change->variance[side] * change->variance[side] / (double)(runs[side] - 1);
    }
    return parts > 0 ? whole * whole / parts : INFINITY;
}

struct change change_between(const struct series series[SIDE_COUNT], const size_t runs[SIDE_COUNT])
{
    struct change change = {.degrees = INFINITY};
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        double count = (double)runs[side];
        change.mean[side] = series[side].sum / count;
        change.variance[side] = run_variance(&series[side], count) / count;
    }
    enum side more = runs[SIDE_NEW] > runs[SIDE_BASE] ? SIDE_NEW : SIDE_BASE;
    enum side fewer = more == SIDE_NEW ? SIDE_BASE : SIDE_NEW;
    if (runs[fewer] > 1) {
        change.degrees = welch_degrees(&change, runs);
    } else if (runs[more] > 1) {
        // A lone run is taken to vary as those of the other side do.
        change.variance[fewer] =
            fmax(change.variance[fewer], change.variance[more] * (double)runs[more]);
        change.degrees = (double)(runs[more] - 1);
    }
    return change;
}

static double noise_of(const struct change *change)
{
    return sqrt(change->variance[SIDE_BASE] + change->variance[SIDE_NEW]);
}

bool change_exceeds_noise(const struct change *change, double chance)
{
    double noise = noise_of(change);
    if (noise == 0)
        return change_amount(change) != 0;
    return student_two_tailed(change_amount(change) / noise, change->degrees) < chance;
}

struct interval change_ratio_bounds(const struct change *change)
{
    double before = change->mean[SIDE_BASE], after = change->mean[SIDE_NEW];
    double t = student_95(change->degrees);
    if (before == 0 || after == 0) {
        bool sure = fabs(after - before) > t * noise_of(change);
        return (struct interval){sure && after > 0 ? INFINITY : 0,
                                 sure && before > 0 ? 0 : INFINITY};
    }
    double reach = exp(t * sqrt(change->variance[SIDE_BASE] / (before * before) +
                                change->variance[SIDE_NEW] / (after * after)));
    return (struct interval){after / before / reach, after / before * reach};
}
