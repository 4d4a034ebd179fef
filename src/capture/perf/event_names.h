/* Hardware, cache and software events, by the names that perf gives them. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

struct perf_event_kind {
    uint32_t type; // PERF_TYPE_*
    uint64_t config;
    bool user_only; // the name ended in ":u"
};

/** Takes "cycles", "L1-dcache-load-misses", "page-faults", raw "r01c2", each with ":u" or not. */
MUST_USE struct error *perf_event_parse(const char *name, struct perf_event_kind *kind);

/** Whether the event counts nanoseconds of CPU time. */
bool perf_event_is_clock(const struct perf_event_kind *kind);

/** Whether the event happens only inside the kernel, so that it needs the right to sample there. */
bool perf_event_is_kernel_only(const struct perf_event_kind *kind);
