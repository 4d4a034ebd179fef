/* One run of the CPU profiler, from its start to its file. Async-signal-safe. */
#pragma once

#include "runtime/gperftools/profiler.h"
#include "runtime/stack/trace.h"

/**
 * False if a run is under way or the file cannot be written. `options` may be NULL. The timers
 * must run. A run that `is_optional` makes its file only if it has samples.
 */
bool run_start(const char *path, const struct ProfilerOptions *options, bool is_optional);

/** Writes the file and ends the run. False if there was none. */
bool run_stop(void);

/** Writes the file so far. */
void run_flush(void);

void run_describe(struct ProfilerState *state);

/** A timer_listener. */
void run_add_sample(const struct trace *trace, uint64_t periods);

/** In the child: replaces the parent's run with an optional one, named with "_PID" added. */
void run_after_fork(void);
