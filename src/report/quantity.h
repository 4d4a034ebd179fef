/** Costs, shares and speed-ups, worded the same way in every report. */
#pragma once

#include "analysis/population.h"
#include "base/text.h"

struct short_text format_cost(const struct metric_view *metric, uint64_t cost); // "1.25 s"
struct short_text format_percent(double share);                                 // "30.0%"
struct short_text format_speedup(double share);                                 // "1.4×"

// These are empty for an exact share.
struct short_text format_share_bounds(struct share share);   // "10.9 to 61.0%"
struct short_text format_speedup_bounds(struct share share); // "1.1 to 2.6×"

/** Appends "30.0% (10.9 to 61.0%)". */
void buffer_append_share(struct buffer *out, struct share share);

/** Empty for no calls. */
struct short_text format_cost_per_call(const struct metric_view *metric, uint64_t cost,
                                       uint64_t calls);

/** False for bytes and allocations, where removing a share promises no speed-up. */
bool metric_has_speedup(const struct metric_view *metric);

/** Appends the cost with what it measures: "1.25 s of CPU time", "3.50 MiB allocated". */
void buffer_append_amount(struct buffer *out, const struct metric_view *metric, uint64_t cost);

/** A cost that may be a fraction, as the mean of several runs is. */
struct short_text format_mean_cost(const struct metric_view *metric, double cost);

/** "+12.5%", "43×", "new" or "gone". */
struct short_text format_growth(double before, double after);
