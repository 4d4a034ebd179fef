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

struct change change_between(const struct series series[SIDE_COUNT], const size_t runs[SIDE_COUNT])
{
    struct change change;
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        double count = (double)runs[side];
        change.runs[side] = runs[side];
        change.mean[side] = series[side].sum / count;
        change.variance[side] = run_variance(&series[side], count) / count;
    }
    return change;
}

/** A difference, and what Welch's t-test needs to judge it. */
struct gap {
    double size;
    double noise;
    double degrees; // of freedom; INFINITY for the noise of sampling alone
};

static struct gap gap_of(double size, double base_variance, double new_variance,
                         const size_t runs[SIDE_COUNT])
{
    double variance[SIDE_COUNT] = {base_variance, new_variance};
    enum side more = runs[SIDE_NEW] > runs[SIDE_BASE] ? SIDE_NEW : SIDE_BASE;
    enum side fewer = more == SIDE_NEW ? SIDE_BASE : SIDE_NEW;
    double degrees = INFINITY;
    if (runs[fewer] > 1 && base_variance + new_variance > 0) {
        degrees = pow(base_variance + new_variance, 2) /
                  (pow(base_variance, 2) / (double)(runs[SIDE_BASE] - 1) +
                   pow(new_variance, 2) / (double)(runs[SIDE_NEW] - 1));
    } else if (runs[more] > 1) {
        // A lone run is taken to vary as those of the other side do.
        variance[fewer] = fmax(variance[fewer], variance[more] * (double)runs[more]);
        degrees = (double)(runs[more] - 1);
    }
    return (struct gap){size, sqrt(variance[SIDE_BASE] + variance[SIDE_NEW]), degrees};
}

static struct gap plain_gap(const struct change *change)
{
    return gap_of(change_amount(change), change->variance[SIDE_BASE], change->variance[SIDE_NEW],
                  change->runs);
}

// Of the logarithms, since a machine's noise scales a cost. Neither mean may be 0.
static struct gap relative_gap(const struct change *change)
{
    double before = change->mean[SIDE_BASE], after = change->mean[SIDE_NEW];
    return gap_of(log(after / before), change->variance[SIDE_BASE] / (before * before),
                  change->variance[SIDE_NEW] / (after * after), change->runs);
}

static bool is_rarer_than(struct gap gap, double chance)
{
    if (gap.noise == 0)
        return gap.size != 0;
    return student_two_tailed(gap.size / gap.noise, gap.degrees) < chance;
}

static bool has_ratio(const struct change *change)
{
    return change->mean[SIDE_BASE] > 0 && change->mean[SIDE_NEW] > 0;
}

// The two tests agree on small changes. Of large ones, the first sees more where samples are few,
// and the second where runs are.
bool change_exceeds_noise(const struct change *change, double chance)
{
    return is_rarer_than(plain_gap(change), chance) ||
           (has_ratio(change) && is_rarer_than(relative_gap(change), chance));
}

struct interval change_ratio_bounds(const struct change *change)
{
    const double outside_95 = 0.05;
    double ratio = change->mean[SIDE_NEW] / change->mean[SIDE_BASE];
    if (!has_ratio(change)) {
        bool sure = is_rarer_than(plain_gap(change), outside_95);
        return sure ? (struct interval){ratio, ratio} : (struct interval){0, INFINITY};
    }
    struct gap gap = relative_gap(change);
    double reach = exp(student_95(gap.degrees) * gap.noise);
    return (struct interval){ratio / reach, ratio * reach};
}
