#include "format/tally.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "format/folded.h"
#include "profile/facts.h"
#include "profile/metric.h"

/** How far a sum of decimal fractions may miss a whole number and still count as one. */
#define WHOLE_TOLERANCE 1e-6L

struct unit {
    const char *option;
    const char *metric;
    const char *metric_unit;
    uint64_t scale;
    bool counts_samples;
};

static const struct unit units[] = {
    {"samples", METRIC_SAMPLES, UNIT_COUNT, 1, true},
    {"ns", METRIC_CPU, UNIT_NANOSECONDS, 1},
    {"us", METRIC_CPU, UNIT_NANOSECONDS, NS_PER_US},
    {"ms", METRIC_CPU, UNIT_NANOSECONDS, NS_PER_MS},
    {"s", METRIC_CPU, UNIT_NANOSECONDS, NS_PER_SECOND},
    {"bytes", METRIC_ALLOCATED, UNIT_BYTES, 1},
};

static const struct unit fractional_samples = {"samples", METRIC_MILLISAMPLES, UNIT_COUNT,
                                               MILLISAMPLES_PER_SAMPLE, true};

void tally_deinit(struct tally *tally)
{
    vec_deinit(&tally->sums);
    vec_deinit(&tally->sum_ends);
}

struct error *tally_add(struct tally *tally, const struct reading *reading, stack_id stack,
                        long double number)
{
    if (number > INT64_MAX)
        return reading_error(reading, ERROR_LIMIT, "the count is larger than the limit of 2^63");
    VEC_RESIZE(&tally->sum_ends, reading->profile->stacks.count);
    uint32_t *end = &tally->sum_ends.items[stack];
    if (!*end) {
        VEC_PUSH(&tally->sums, 0);
        *end = (uint32_t)tally->sums.count;
    }
    tally->sums.items[*end - 1] += number;
    return NULL;
}

static bool has_fractions(const struct tally *tally)
{
    VEC_EACH (sum, &tally->sums)
        if (fabsl(*sum - roundl(*sum)) > WHOLE_TOLERANCE)
            return true;
    return false;
}

static struct error *add_samples(const struct tally *tally, struct profile *profile,
                                 const struct unit *unit)
{
    metric_id metric = profile_metric(profile, unit->metric, unit->metric_unit,
                                      unit->counts_samples ? 0 : METRIC_EXACT);
    long double total = 0;
    for (stack_id stack = 1; stack < tally->sum_ends.count; stack++) {
        if (!tally->sum_ends.items[stack])
            continue;
        long double sum = tally->sums.items[tally->sum_ends.items[stack] - 1];
        if ((total + sum) * unit->scale > INT64_MAX)
            return error_new(ERROR_LIMIT, "its counts add up to more than 2^63");
        // Rounding the running total keeps the total, however small the parts.
        uint64_t count = (uint64_t)(roundl(total + sum) - roundl(total));
        total += sum;
        struct sample sample = {
            .weight = (uint64_t)roundl(sum * unit->scale),
            .count = unit->counts_samples ? count : 1,
            .stack = stack,
            .metric = metric,
        };
        if (sample.weight)
            profile_add_sample(profile, sample);
    }
    return NULL;
}

static const struct unit *find_unit(const char *option)
{
    for (size_t i = 0; i < ARRAY_SIZE(units); i++)
        if (!option || text_equal(option, units[i].option))
            return &units[i];
    return NULL;
}

struct error *tally_finish(const struct tally *tally, struct reading *reading)
{
    const struct unit *unit = find_unit(reading->options->unit);
    if (!unit)
        return error_new(ERROR_USAGE, "the unit must be one of " FOLDED_UNITS);
    if (unit->counts_samples && has_fractions(tally)) {
        unit = &fractional_samples;
        profile_warn(reading->profile,
                     "%s: its counts have fractions, so they are kept as thousandths of a sample. "
                     "If they are times, say so with --unit.",
                     reading->name);
    }
    return add_samples(tally, reading->profile, unit);
}
