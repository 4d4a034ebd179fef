/** Deciding what a store gives up, by age and by size. */
#pragma once

#include "fleet/store/store.h"

struct retention {
    int64_t age_s;
    int64_t detail_age_s;
    uint64_t max_bytes; // 0 for no limit
};

/**
 * Expires what is too old. While the store is still too large it gives up the oldest detail, and
 * then the oldest sums; never the present step or the one before. Sets what is left in use.
 */
MUST_USE struct error *retention_apply(const struct retention *retention, struct store *store,
                                       int64_t now_s, uint64_t *bytes_used);
