#include "fleet/store/retention.h"

static struct error *expire_by_age(const struct retention *retention, struct store *store,
                                   int64_t now_s, struct horizons *horizons)
{
    int64_t data_s = time_floor(now_s - retention->age_s, store->expiry_step_s);
    int64_t detail_s = time_floor(now_s - retention->detail_age_s, store->expiry_step_s);
    if (data_s <= horizons->data_s && detail_s <= horizons->detail_s)
        return NULL;
    horizons->data_s = MAX(horizons->data_s, data_s);
    horizons->detail_s = MAX(horizons->detail_s, MAX(detail_s, data_s));
    return store->ops->expire(store, *horizons);
}

/** Moves a horizon past the oldest step that it still keeps, unless that is too recent. */
static bool advance(int64_t *horizon_s, int64_t oldest_s, int64_t step_s, int64_t now_s)
{
    int64_t next_s = time_floor(MAX(oldest_s, *horizon_s), step_s) + step_s;
    if (next_s > now_s - step_s)
        return false;
    *horizon_s = next_s;
    return true;
}

/** Stacks are freed by the day, so passing days without samples makes room and gives up nothing. */
static bool skip_empty_days(int64_t *horizon_s, struct horizons oldest, int64_t latest_s)
{
    int64_t first_s = MIN(oldest.data_s, oldest.detail_s);
    int64_t day_s = time_floor(MIN(first_s, latest_s), DAY_S);
    if (day_s <= *horizon_s)
        return false;
    *horizon_s = day_s;
    return true;
}

struct error *retention_apply(const struct retention *retention, struct store *store, int64_t now_s,
                              uint64_t *bytes_used)
{
    struct horizons horizons = {0};
    TRY(store->ops->horizons(store, &horizons));
    TRY(expire_by_age(retention, store, now_s, &horizons));
    for (;;) {
        struct store_usage usage = {0};
        TRY(store->ops->usage(store, &usage));
        *bytes_used = usage.bytes;
        if (!retention->max_bytes || usage.bytes <= retention->max_bytes)
            return NULL;
        if (!advance(&horizons.detail_s, usage.oldest.detail_s, store->expiry_step_s, now_s) &&
            !skip_empty_days(&horizons.data_s, usage.oldest, now_s - store->expiry_step_s) &&
            !advance(&horizons.data_s, usage.oldest.data_s, store->expiry_step_s, now_s))
            return NULL;
        horizons.detail_s = MAX(horizons.detail_s, horizons.data_s);
        TRY(store->ops->expire(store, horizons));
    }
}
