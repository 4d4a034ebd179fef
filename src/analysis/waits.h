/** What the waiting time in a `wall` or `off-cpu` metric was spent waiting for. */
#pragma once

#include "analysis/cost_table.h"

struct wait_total {
    const char *reason; // borrowed from the profile
    string_id label;    // its value; 0 for waits that give no reason
    uint64_t cost;
};

typedef VEC(struct wait_total) wait_total_vec;

/** Fills an empty list, costliest first. It stays empty for a metric that holds no waits. */
void waits_by_reason(const struct analysis *analysis, wait_total_vec *totals);

/** Sets `waiting` and `wait_reason` in the rows of a table that was built for `request`. */
void waits_describe_rows(const struct analysis *analysis, const struct table_request *request,
                         cost_table *table);
