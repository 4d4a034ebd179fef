/** The first step of every query: finding the series that a selector and a range mean. */
#pragma once

#include "fleet/store/store.h"

struct query {
    const char *selector;
    struct time_range range;
    uint64_t deadline_ns; // on the monotonic clock
};

struct match {
    struct store *store;
    struct store_scope scope; // its range is the query's, made to fit what the store still keeps
    struct series_list list;  // some may have no samples in the range
};

typedef struct error *match_reader(const struct match *match, void *context);

/**
 * Finds the series and has `reader` work out an answer from them. If samples in the range expired
 * meanwhile, it may have missed some, and is called again to replace that answer.
 */
MUST_USE struct error *match_read(struct store *store, const struct query *query,
                                  match_reader *reader, void *context);

/** Finds the METRIC_LOST series of every host, which no selector matches. */
MUST_USE struct error *match_find_lost(const struct match *match, struct series_list *lost);

/** Runs a request in the scope of `match`. */
MUST_USE struct error *match_sum(const struct match *match, struct sum_request request,
                                 struct sums *sums);
