#include "report/quantity.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

// Past this a speed-up says only that the part is all there is.
#define LARGEST_SPEEDUP 999.5
#define MANIFOLD 10 // a growth past this reads better as a factor

PRINTF_LIKE(1) static struct short_text short_printf(const char *format, ...)
{
    struct short_text result;
    va_list args;
    va_start(args, format);
    vsnprintf(result.text, sizeof result.text, format, args);
    va_end(args);
    return result;
}

struct short_text format_cost(const struct metric_view *metric, uint64_t cost)
{
    if (text_equal(metric->unit, UNIT_NANOSECONDS))
        return format_duration(cost);
    return text_equal(metric->unit, UNIT_BYTES) ? format_size(cost) : format_count(cost);
}

struct short_text format_percent(double share)
{
    return short_printf("%.1f%%", 100 * share);
}

static struct short_text speedup_digits(double share)
{
    double speedup = speedup_without(share);
    if (speedup >= LARGEST_SPEEDUP)
        return short_printf("∞");
    int decimals = speedup < 1.095 ? 2 : speedup < 9.95 ? 1 : 0;
    return short_printf("%.*f", decimals, speedup);
}

struct short_text format_speedup(double share)
{
    bool unbounded = speedup_without(share) >= LARGEST_SPEEDUP;
    return short_printf("%s%s", speedup_digits(share).text, unbounded ? "" : "×");
}

struct short_text format_share_bounds(struct share share)
{
    if (share.exact)
        return (struct short_text){0};
    return short_printf("%.1f to %.1f%%", 100 * share.bounds.low, 100 * share.bounds.high);
}

struct short_text format_speedup_bounds(struct share share)
{
    if (share.exact)
        return (struct short_text){0};
    return short_printf("%s to %s", speedup_digits(share.bounds.low).text,
                        format_speedup(MAX(share.bounds.high, share.value)).text);
}

void buffer_append_share(struct buffer *out, struct share share)
{
    buffer_append_text(out, format_percent(share.value).text);
    if (!share.exact)
        buffer_printf(out, " (%s)", format_share_bounds(share).text);
}

struct short_text format_mean_cost(const struct metric_view *metric, double cost)
{
    const double enough_for_whole_numbers = 100;
    if (cost >= enough_for_whole_numbers)
        return format_cost(metric, (uint64_t)round(cost));
    if (text_equal(metric->unit, UNIT_NANOSECONDS))
        return short_printf("%.3g ns", cost);
    return short_printf("%.3g%s", cost, text_equal(metric->unit, UNIT_BYTES) ? " B" : "");
}

struct short_text format_cost_per_call(const struct metric_view *metric, uint64_t cost,
                                       uint64_t calls)
{
    return calls ? format_mean_cost(metric, (double)cost / (double)calls) : (struct short_text){0};
}

struct short_text format_growth(double before, double after)
{
    if (before != after && (before == 0 || after == 0))
        return short_printf("%s", before == 0 ? "new" : "gone");
    if (after > MANIFOLD * before)
        return short_printf("%.0f×", after / before);
    return short_printf("%+.1f%%", before == after ? 0 : 100 * (after - before) / before);
}

bool metric_has_speedup(const struct metric_view *metric)
{
    return !text_equal(metric->unit, UNIT_BYTES) && !text_equal(metric->name, METRIC_ALLOCATIONS) &&
           !text_ends_with(metric->name, "_objects");
}

void buffer_append_amount(struct buffer *out, const struct metric_view *metric, uint64_t cost)
{
    static const struct {
        const char *metric, *words;
    } wordings[] = {
        {METRIC_CPU, "of CPU time"},
        {METRIC_WALL, "of wall time"},
        {METRIC_OFF_CPU, "of off-CPU time"},
        {METRIC_PEAK, "held at the peak"},
        {METRIC_ALLOCATED, "allocated"},
        {METRIC_LEAKED, "still held at exit"},
        {METRIC_CHURN, "in short-lived blocks"},
    };
    buffer_printf(out, "%s ", format_cost(metric, cost).text);
    if (text_equal(metric->unit, UNIT_COUNT)) {
        buffer_append_text(out, metric->name);
        return;
    }
    if (!text_equal(metric->unit, UNIT_NANOSECONDS) && !text_equal(metric->unit, UNIT_BYTES))
        buffer_printf(out, "%s ", metric->unit);
    for (size_t i = 0; i < ARRAY_SIZE(wordings); i++) {
        if (text_equal(metric->name, wordings[i].metric)) {
            buffer_append_text(out, wordings[i].words);
            return;
        }
    }
    buffer_printf(out, "of %s", metric->name);
}
