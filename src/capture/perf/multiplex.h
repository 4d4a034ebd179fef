/* Hardware counters are few, and the kernel takes turns among events that want more of them. */
#pragma once

#include "capture/perf/stream.h"

/** The `read_format` that perf_multiplex_scale() needs. */
#define PERF_MULTIPLEX_READ_FORMAT (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

/** The time that an event has wanted a counter over the time that it had one: 1 or more. */
double perf_multiplex_scale(const struct perf_stream *stream, uint32_t attr_index);
