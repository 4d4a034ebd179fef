/*
 * Writes gperftools' CPU profile: 64-bit words, then text in the form of /proc/PID/maps.
 *
 *     0, 3, 0, period in microseconds, 0
 *     count, depth, addresses from the leaf up     (once for each stack)
 *     0, 1, 0
 */
#pragma once

#include "runtime/gperftools/stack_counts.h"

/** Replaces the file's content. Returns 0, or minus the error. Async-signal-safe; one at a time. */
int profile_file_write(const char *path, struct stack_counts *counts, uint64_t period_ns);
