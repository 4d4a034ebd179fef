#include <inttypes.h>
#include <stdatomic.h>

#include "fleet/store/clickhouse/clickhouse_store.h"

/** Lists, by `grouping`, where `chunks` holds more than `hours` accounts for. The caller frees it.
 */
static char *select_stale(const char *grouping, struct time_range range)
{
    CLEANUP(free_p)
    char *during = xasprintf("time >= %" PRId64 " AND time < %" PRId64, range.from_s, range.to_s);
    return xasprintf("SELECT key FROM ("
                     " SELECT toUInt64(%s) AS key, toInt64(count()) AS n"
                     " FROM chunks FINAL WHERE %s GROUP BY key UNION ALL"
                     " SELECT toUInt64(%s) AS key, -toInt64(sum(chunk_count)) AS n"
                     " FROM hours FINAL WHERE %s GROUP BY key"
                     ") GROUP BY key HAVING sum(n) > 0",
                     grouping, during, grouping, during);
}

/** Recomputes rows from their chunks, so any number of servers may do it, even at once. */
static struct error *roll_up_hour(const struct shard *shard, int64_t hour_s)
{
    struct time_range hour = {hour_s, hour_s + HOUR_S};
    CLEANUP(free_p) char *stale_series = select_stale("series", hour);
    return shard_run(shard,
                     "INSERT INTO hours SELECT series, toUInt32(%" PRId64 "), n, all_count,"
                     " all_weight, merged.1, merged.2, merged.3 FROM ("
                     " SELECT series, count() AS n, sum(total_count) AS all_count,"
                     " sum(total_weight) AS all_weight, sumMap(stacks, counts, weights) AS merged"
                     " FROM chunks FINAL WHERE time >= %" PRId64 " AND time < %" PRId64
                     " AND series IN (%s) GROUP BY series)",
                     hour_s, hour.from_s, hour.to_s, stale_series);
}

static struct error *roll_up_range(const struct shard *shard, struct time_range range)
{
    CLEANUP(free_p) char *stale_hours = select_stale(SQL_HOUR, range);
    CLEANUP(rows_deinit) struct rows rows = {0};
    TRY(shard_select(shard, 0, &rows, "%s", stale_hours));
    CLEANUP(vec_deinit) u64_vec hours_s = {0};
    TRY(rows_read_times(&rows, &hours_s));
    VEC_EACH (hour_s, &hours_s)
        TRY(roll_up_hour(shard, (int64_t)*hour_s));
    return NULL;
}

static struct error *roll_up_shard(struct shard *shard, void *context, pthread_mutex_t *lock)
{
    (void)context, (void)lock;
    int64_t open_hour_s = time_floor(time_now_s() - MINUTE_S, HOUR_S);
    if (shard->stale_from_s >= open_hour_s)
        return NULL;
    int64_t from_s = time_floor(atomic_exchange(&shard->stale_from_s, open_hour_s), HOUR_S);
    struct error *err = roll_up_range(shard, (struct time_range){from_s, open_hour_s});
    if (err)
        shard_mark_stale(shard, from_s);
    return err;
}

struct error *clickhouse_roll_up(struct store *store)
{
    return clickhouse_on_shards(store, roll_up_shard, NULL);
}

// A table's partitions are days, so its list of parts tells its oldest without reading it.
#define OWN_PARTS "FROM system.parts WHERE active AND rows > 0 AND database = currentDatabase()"
#define PART_DAY "toUInt64OrZero(partition)"

/** A day of 0 means none. */
static void take_earlier(int64_t *time_s, uint64_t day)
{
    if (day && day <= (uint64_t)(*time_s / DAY_S))
        *time_s = (int64_t)day * DAY_S;
}

static struct error *add_usage(struct shard *shard, void *context, pthread_mutex_t *lock)
{
    enum {
        BYTES,
        FIRST_DAY_OF_CHUNKS,
        FIRST_DAY_OF_HOURS,
        COLUMNS
    };
    uint64_t row[COLUMNS];
    TRY(shard_select_numbers(shard,
                             "SELECT sum(bytes_on_disk), minIf(" PART_DAY ", table = 'chunks'),"
                             " minIf(" PART_DAY ", table = 'hours') " OWN_PARTS,
                             row, COLUMNS));
    struct store_usage *usage = context;
    pthread_mutex_lock(lock);
    usage->bytes += row[BYTES];
    take_earlier(&usage->oldest.detail_s, row[FIRST_DAY_OF_CHUNKS]);
    take_earlier(&usage->oldest.data_s, row[FIRST_DAY_OF_HOURS]);
    pthread_mutex_unlock(lock);
    return NULL;
}

struct error *clickhouse_usage(struct store *store, struct store_usage *usage)
{
    *usage = (struct store_usage){.oldest = {LATEST_TIME_S, LATEST_TIME_S}};
    return clickhouse_on_shards(store, add_usage, usage);
}

static struct error *drop_days_before(const struct shard *shard, const char *table, int64_t time_s)
{
    CLEANUP(rows_deinit) struct rows rows = {0};
    TRY(shard_select(shard, 0, &rows,
                     "SELECT DISTINCT " PART_DAY " AS day " OWN_PARTS
                     " AND table = '%s' AND day < %" PRId64,
                     table, time_s / DAY_S));
    CLEANUP(vec_deinit) u64_vec days = {0};
    TRY(rows_read_times(&rows, &days));
    VEC_EACH (day, &days)
        TRY(shard_run(shard, "ALTER TABLE %s DROP PARTITION %" PRIu64, table, *day));
    return NULL;
}

static struct error *roll_up_expiring(struct shard *shard, void *context, pthread_mutex_t *lock)
{
    (void)lock;
    const struct horizons *horizons = context;
    return roll_up_range(shard, (struct time_range){horizons->data_s, horizons->detail_s});
}

static struct error *expire_shard(struct shard *shard, void *context, pthread_mutex_t *lock)
{
    (void)lock;
    const struct horizons *horizons = context;
    TRY(shard_run(shard, "INSERT INTO state VALUES (0, 0, 0, %" PRId64 ", %" PRId64 ")",
                  horizons->data_s, horizons->detail_s));
    TRY(drop_days_before(shard, "chunks", horizons->detail_s));
    TRY(drop_days_before(shard, "hours", horizons->data_s));
    return shard_run(shard, "ALTER TABLE entries DELETE WHERE last_day < %" PRId64,
                     horizons->data_s / DAY_S);
}

struct error *clickhouse_expire(struct store *store, struct horizons horizons)
{
    // Once any shard has the new horizons, readers rely on the rollups of them all.
    TRY(clickhouse_on_shards(store, roll_up_expiring, &horizons));
    return clickhouse_on_shards(store, expire_shard, &horizons);
}
