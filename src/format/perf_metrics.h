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
