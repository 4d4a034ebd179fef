/** Bounds how many series get samples in an hour, so that a label gone wild cannot fill a store. */
#pragma once

#include <pthread.h>

#include "fleet/store/batch.h"

struct series_limit {
    pthread_mutex_t lock;
    uint64_t max_series;
    int64_t hour_s;
    struct map present;  // the series of this hour, by hash
    struct map previous; // those of the hour before, which are never refused
};

void series_limit_init(struct series_limit *limit, uint64_t max_series);
void series_limit_deinit(struct series_limit *limit);

/** Counts all of the batch's series, or none. Sets how many this hour has. Safe from any thread. */
MUST_USE struct error *series_limit_admit(struct series_limit *limit, const struct batch *batch,
                                          int64_t now_s, uint64_t *active);
