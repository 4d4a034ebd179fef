#include "analysis/population.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "profile/facts.h"

// A long wait is timed, not sampled, so it is no less sure than the samples that would fill it.
static double wait_grain_ns(const struct profile *profile)
{
    const char *frequency = profile_fact(profile, FACT_FREQUENCY);
    uint64_t hertz = 0;
    if (frequency && parse_u64(frequency, &hertz) && hertz > 0)
        return (double)NS_PER_SECOND / (double)hertz;
    return INFINITY;
}

// The most that one observation of a stored metric leaves to chance.
static double grain_of(const struct profile *profile, metric_id metric)
{
    const char *name = profile_text(profile, profile->metrics.items[metric].name);
    return text_equal(name, METRIC_OFF_CPU) ? wait_grain_ns(profile) : INFINITY;
}

struct population population_of(const struct profile *profile, const struct metric_view *metric)
{
    struct population population = {.exact = metric->flags & METRIC_EXACT};
    if (profile->samples.count == 0)
        return population;
    double first_grain = grain_of(profile, metric->first);
    double second_grain = grain_of(profile, metric->second);
    double squares = 0;
    VEC_EACH (sample, &profile->samples) {
        if (!metric_view_has(metric, sample))
            continue;
        uint64_t value = metric_view_value(metric, sample);
        double each = (double)value / (double)MAX(sample->count, 1);
        double grain = sample->metric == metric->first ? first_grain : second_grain;
        squares += (double)value * MIN(each, grain);
        population.total += value;
        population.samples += sample->count;
    }
    if (squares > 0)
        population.effective = (double)population.total / squares * (double)population.total;
    return population;
}

struct share population_share(const struct population *population, uint64_t cost)
{
    double value = population_fraction(population, cost);
    struct share share = {value, {value, value}, population->exact};
    if (!share.exact)
        share.bounds = share_interval(value * population->effective, population->effective);
    return share;
}
