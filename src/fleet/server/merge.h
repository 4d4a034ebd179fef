/** Merging all that a query matches into one profile. */
#pragma once

#include "fleet/server/match.h"

enum {
    MAX_MERGE_GROUPS = 2000 // metrics times the distinct values of the labels that are kept
};

/**
 * The profile has every metric that matches, `cpu` first, and of the labels only `kept_labels`.
 * If nothing matches, that is an ERROR_NOT_FOUND.
 */
MUST_USE struct error *merge_query(struct store *store, const struct query *query,
                                   const string_vec *kept_labels, struct profile **out);
