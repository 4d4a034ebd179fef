#include "fleet/server/series_limit.h"

#include "fleet/times.h"

void series_limit_init(struct series_limit *limit, uint64_t max_series)
{
    *limit = (struct series_limit){PTHREAD_MUTEX_INITIALIZER, max_series};
}

void series_limit_deinit(struct series_limit *limit)
{
    map_deinit(&limit->present);
    map_deinit(&limit->previous);
}

static bool has_room_for(const struct series_limit *limit, const struct batch *batch)
{
    size_t added = 0;
    VEC_EACH (chunk, &batch->chunks)
        added += !map_find(&limit->present, chunk->series_hash) &&
                 !map_find(&limit->previous, chunk->series_hash);
    return !added || limit->present.entries.count + added <= limit->max_series;
}

struct error *series_limit_admit(struct series_limit *limit, const struct batch *batch,
                                 int64_t now_s, uint64_t *active)
{
    pthread_mutex_lock(&limit->lock);
    if (time_floor(now_s, HOUR_S) > limit->hour_s) {
        limit->hour_s = time_floor(now_s, HOUR_S);
        map_deinit(&limit->previous);
        limit->previous = limit->present;
        limit->present = (struct map){0};
    }
    bool admitted = has_room_for(limit, batch);
    if (admitted)
        VEC_EACH (chunk, &batch->chunks)
            map_slot(&limit->present, chunk->series_hash);
    *active = limit->present.entries.count;
    pthread_mutex_unlock(&limit->lock);
    if (admitted)
        return NULL;
    return error_hint(error_new(ERROR_LIMIT, "the server is at its limit of %s series an hour",
                                format_count(limit->max_series).text),
                      "drop the label that takes so many values, or raise --max-series");
}
