/** Values for the JSON reports, in which what is unknown or infinite is null. */
#pragma once

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

#include "analysis/cost_table.h"

/** Null for NULL or "". Bytes that are not UTF-8 become U+FFFD. */
json_t *json_text(const char *text);

json_t *json_count(uint64_t count);
json_t *json_count_or_null(uint64_t count); // null for 0
json_t *json_finite(double value);

/** Adds `metric`, `unit`, `total` and `samples`. */
void json_add_extent(json_t *object, const struct analysis *analysis);

json_t *json_warnings(const struct analysis *analysis);

/** A new report, with its extent, accounting and warnings. */
json_t *json_heading(const struct analysis *analysis);

/** Adds the share and the speed-up, with their intervals. */
void json_add_share(json_t *object, const struct analysis *analysis, uint64_t cost);

/** Adds `self`, `total` and the total's share. */
void json_add_cost(json_t *object, const struct analysis *analysis, struct cost cost);

json_t *json_place(const struct analysis *analysis, const struct cost_row *row); // without costs
json_t *json_row(const struct analysis *analysis, const struct cost_row *row);

/** Writes `value` and a newline, and releases it. The text is ASCII, so it is safe on a terminal.
 */
void json_write_and_release(json_t *value, FILE *out);
