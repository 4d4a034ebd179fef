/* Mapping, fork, exec, exit and name events from perf, for engines that sample by other means. */
#pragma once

#include "capture/source.h"

/**
 * A source that gives no samples. An engine either sets `needs_sideband` in its entry of
 * capture/engines.c, or owns one of these and forwards `attach`, `drain` and `destroy` to it.
 */
source_create_fn perf_sideband_create;
