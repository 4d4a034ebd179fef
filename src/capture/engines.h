/* The engines that there are, and the sources that run beside them. */
#pragma once

#include "capture/capture.h"

struct engine {
    const char *name; // NULL ends the list
    source_create_fn *create;
    const char *gives;   // what it has over the engines after it
    const char *caveat;  // how it may disturb the program, or NULL
    bool needs_sideband; // it takes mapping and process events from capture/perf/sideband.h
    bool takes_events;   // -e
    bool times_waits;    // it gives `off-cpu` itself
};

/** Best first. */
extern const struct engine engines[];

/** NULL if there is none of that name. */
const struct engine *engine_find(const char *name);

/** Stands for the `own_source` of the options, which is built on eBPF. */
extern const struct engine own_engine;

/** Adds to `capture` the engine, and every other source that the options call for. */
MUST_USE struct error *engine_add_sources(const struct engine *engine,
                                          const struct capture_options *options,
                                          struct capture *capture);
