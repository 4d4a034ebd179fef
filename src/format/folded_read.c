/** Folded stacks: a line for each, with its frames from the root, split by ';', and a number. */
#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "format/folded.h"
#include "format/readers.h"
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

struct folded {
    struct reading *reading;
    struct interner names;
    u32_vec locations;     // by name
    VEC(long double) sums; // by stack
    uint64_t lines_read;
    bool saw_a_call;
};

static void folded_deinit(struct folded *folded)
{
    interner_deinit(&folded->names);
    vec_deinit(&folded->locations);
    vec_deinit(&folded->sums);
}

static location_id location_of_name(struct folded *folded, struct span name)
{
    uint32_t index = interner_add(&folded->names, name.text, name.length);
    if (index == folded->locations.count) {
        struct reading *reading = folded->reading;
        module_id module = 0;
        if (span_take_suffix(&name, FOLDED_KERNEL_SUFFIX))
            module = reading_module(reading, span_of("[kernel]"), "");
        struct frame frame = {.function = reading_function(reading, name, module)};
        VEC_PUSH(&folded->locations, reading_location(reading, frame));
    }
    return folded->locations.items[index];
}

static struct error *read_line(struct folded *folded, struct span line)
{
    struct reading *reading = folded->reading;
    long double number;
    if (!span_to_real(span_take_last_word(&line), &number)) {
        reading_skip_line(reading, "it does not end in a count such as 12 or 0.5");
        return NULL;
    }
    if (number > INT64_MAX)
        return reading_error(reading, ERROR_LIMIT, "the count is too large");

    stack_id stack = 0;
    uint64_t depth = 0;
    while (line.length) {
        struct span name = span_trim(span_take_field(&line, ';'));
        if (!name.length)
            continue;
        TRY(reading_check_depth(reading, ++depth));
        stack = profile_stack(reading->profile, stack, location_of_name(folded, name));
    }
    if (!stack) {
        reading_skip_line(reading, "it has a count but no stack");
        return NULL;
    }
    VEC_RESIZE(&folded->sums, reading->profile->stacks.count);
    folded->sums.items[stack] += number;
    folded->lines_read++;
    folded->saw_a_call |= depth > 1;
    return NULL;
}

static bool has_fractions(const struct folded *folded)
{
    VEC_EACH (sum, &folded->sums)
        if (fabsl(*sum - roundl(*sum)) > WHOLE_TOLERANCE)
            return true;
    return false;
}

static struct error *add_samples(const struct folded *folded, const struct unit *unit)
{
    struct profile *profile = folded->reading->profile;
    metric_id metric = profile_metric(profile, unit->metric, unit->metric_unit,
                                      unit->counts_samples ? 0 : METRIC_EXACT);
    long double total = 0;
    for (stack_id stack = 1; stack < folded->sums.count; stack++) {
        long double sum = folded->sums.items[stack];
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

static struct error *read_folded(struct reading *reading)
{
    const struct unit *unit = find_unit(reading->options->unit);
    if (!unit)
        return error_new(ERROR_USAGE, "the unit must be one of " FOLDED_UNITS);

    CLEANUP(folded_deinit) struct folded folded = {.reading = reading};
    for (struct span line; reading_next_line(reading, &line);)
        if (!line_is_filler(line))
            TRY(read_line(&folded, line));

    // Any text has a few lines that end in a number.
    if (!folded.saw_a_call && reading->skipped_count > folded.lines_read) {
        CLEANUP(free_p) char *skipped = reading_describe_skipped(reading);
        return error_new(ERROR_CORRUPT,
                         "it is not a profile in any known format; as folded stacks, %s", skipped);
    }
    if (unit->counts_samples && has_fractions(&folded)) {
        unit = &fractional_samples;
        profile_warn(reading->profile,
                     "%s: its counts have fractions, so they are kept as thousandths of a sample. "
                     "If they are times, say so with --unit.",
                     reading->name);
    }
    return add_samples(&folded, unit);
}

/** Folded stacks have no sure sign, so any text is tried as them. */
static bool detect_folded(struct span head)
{
    return !memchr(head.text, '\0', head.length);
}

const struct format_reader folded_reader = {"folded", detect_folded, read_folded};
