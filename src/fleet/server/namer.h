/**
 * Names the addresses of a query's result from debug files. That happens when it is asked for, not
 * when samples arrive, so a debug file may come at any time. Files are found by build ID alone: no
 * path from an upload is ever opened. Safe from any thread.
 */
#pragma once

#include "binary/debug_search.h"
#include "profile/profile.h"

struct namer;

struct namer *namer_create(const struct debug_options *options);

/** Waits for work that is still going on. */
void namer_destroy(struct namer *namer);

/**
 * One profile is named at a time. If its names are not there by `deadline_ns`, `*profile` is
 * replaced by one with the names that it had and a warning, and the work goes on to fill the
 * caches.
 */
MUST_USE struct error *namer_name(struct namer *namer, struct profile **profile,
                                  uint64_t deadline_ns);
