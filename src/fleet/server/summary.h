/** The answers that need no stacks, as JSON that docs/fleet.md describes. */
#pragma once

#include <jansson.h>

#include "fleet/server/match.h"

enum {
    MAX_TIMELINE_POINTS = 10000
};

/** For these, a NULL `metric` is the first that matches, which is `cpu` if that does. */
MUST_USE struct error *summary_timeline(const struct match *match, const char *metric,
                                        int64_t step_s, json_t **out);
MUST_USE struct error *summary_values(const struct match *match, const char *metric,
                                      const char *label, json_t **out);

/** The labels and metrics that have samples in the range. */
MUST_USE struct error *summary_labels(const struct match *match, json_t **out);

/** A step that cuts `range` into a few hundred, and that rollups can serve. */
int64_t summary_choose_step(const struct store_scope *scope);
