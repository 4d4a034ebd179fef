/* Exec and mapping events for one process, made by comparing what /proc shows over time. */
#pragma once

#include "base/hash.h"
#include "capture/roster.h"

/** Zero-initialised has seen nothing. */
struct map_watch {
    uint64_t program;      // a hash of what changes on exec
    uint64_t virtual_size; // when the mappings were read
    uint64_t read_ns, read_cost_ns;
    struct map mappings; // their hashes
};

/** Emits, at `time_ns`, what has changed. `thread` is stopped, and its `stat` fresh. */
void map_watch_update(struct map_watch *watch, const struct roster_thread *thread, uint64_t time_ns,
                      const struct event_sink *sink);

void map_watch_deinit(struct map_watch *watch);
