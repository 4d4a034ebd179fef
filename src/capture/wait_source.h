/*
 * `off-cpu` without privilege, beside any engine, and without stopping a thread.
 *
 * At random instants it looks at each thread in /proc. How long a thread was off its CPU comes from
 * the scheduler's own accounts, so totals do not depend on luck. Where it waited comes from the
 * stacks of the threads that are found blocked, which hold still and can simply be read.
 */
#pragma once

#include "capture/source.h"

source_create_fn wait_source_create;
