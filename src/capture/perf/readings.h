/* What read() tells of a stream's events. */
#pragma once

#include "capture/perf/stream.h"

/** The `read_format` that the events need. */
uint64_t perf_readings_format(void);

/**
 * Hardware counters are few, and the kernel takes turns among events that want more of them. This
 * is the time that an event has wanted a counter over the time that it had one: 1 or more.
 */
double perf_readings_scale(const struct perf_stream *stream, uint32_t attr_index);

/** The samples that found their ring full; 0 before Linux 6.0. */
uint64_t perf_readings_lost(const struct perf_stream *stream);
