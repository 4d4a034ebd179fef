/*
 * The `perf` engine: perf events that sample the registers and up to 64 KiB of the stack, for the
 * recorder to unwind. It gives samples only; capture/perf/sideband.h gives the rest.
 */
#pragma once

#include "capture/source.h"

source_create_fn perf_engine_create;
