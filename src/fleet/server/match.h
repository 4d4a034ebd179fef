/** The first step of every query: finding the series that a selector and a range mean. */
#pragma once

#include "fleet/store/store.h"

struct query {
    const char *selector;
    struct time_range range;
    uint64_t deadline_ns; // on the monotonic clock
};

/** Zero-initialised is empty. */
struct match {
    struct store *store;
    struct store_scope scope; // its range is the query's, made to fit what the store still keeps
    struct series_list list;  // some may have no samples in the range
};

MUST_USE struct error *match_find(struct store *store, const struct query *query,
                                  struct match *match);
void match_deinit(struct match *match);

/** Finds the METRIC_LOST series of every host, which no selector matches. */
MUST_USE struct error *match_find_lost(const struct match *match, struct series_list *lost);

/** Runs a request in the scope of `match`. */
MUST_USE struct error *match_sum(const struct match *match, struct sum_request request,
                                 struct sums *sums);
