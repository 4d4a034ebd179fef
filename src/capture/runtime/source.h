/* The sources that listen to libsonde.so: they bring the heap, calls, labels and regions. */
#pragma once

#include "capture/source.h"

/** The `timer` engine, which brings all of that too. */
source_create_fn timer_engine_create;

/** To run beside an engine that has perf's side-band records. Gives NULL if it cannot listen. */
source_create_fn runtime_source_create;

/** The same beside any other engine: it also tells the mappings that its stacks lie in. */
source_create_fn runtime_source_create_with_mappings;
