/*
 * `off-cpu` without privilege, beside any engine, and without stopping a thread.
 *
 * At random instants it looks at each thread in /proc. How long a thread was off its CPU comes from
 * the scheduler's own accounts, so totals do not depend on luck. Where it waited comes from the
 * stacks of the threads that are found blocked, which hold still and can simply be read.
 *
 * With `user_only` set, it also gives the CPU time that such an engine leaves out, with no stack,
 * so that each thread's times still add up to its life.
 */
#pragma once

#include "capture/source.h"

source_create_fn wait_source_create;
