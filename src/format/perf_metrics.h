/** The metrics that perf's events become. */
#pragma once

#include "profile/profile.h"

/** Whether the periods of an event, named as perf prints it, are nanoseconds of CPU time. */
bool perf_name_is_clock(const char *event);

/**
 * Shortens the names of metrics that are named for events: "cycles:ppp" is `cycles`, and the first
 * clock is `cpu`. Events that would then share a name keep their own.
 */
void perf_shorten_metric_names(struct profile *profile);

/** Whether two names differ at most in their modifiers. */
bool perf_names_are_alike(const char *first, const char *second);

/** Moves each metric to `new_ids[id]`. Those that meet are added up, under the first one's name. */
void perf_renumber_metrics(struct profile *profile, const metric_id *new_ids);
