#include "analysis/population.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "profile/facts.h"

static double numeric_fact(const struct profile *profile, const char *key)
{
    uint64_t value = 0;
    parse_u64(profile_fact(profile, key) ?: "", &value);
    return (double)value;
}

// The most that one observation of a stored metric leaves to chance. A long wait is timed and a
// large block is sure to be seen, so each is no less sure than the samples that would fill it.
static double grain_of(const struct profile *profile, metric_id id)
{
    const struct metric *metric = &profile->metrics.items[id];
    double hertz = numeric_fact(profile, FACT_FREQUENCY);
    double heap_interval = numeric_fact(profile, FACT_HEAP_INTERVAL);
    if (hertz > 0 && text_equal(profile_text(profile, metric->name), METRIC_OFF_CPU))
        return (double)NS_PER_SECOND / hertz;
    if (heap_interval > 0 && text_equal(profile_text(profile, metric->unit), UNIT_BYTES))
        return heap_interval;
    return INFINITY;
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
