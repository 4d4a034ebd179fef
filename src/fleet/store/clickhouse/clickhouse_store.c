#include "fleet/store/clickhouse/clickhouse_store.h"

#include <inttypes.h>

#include "base/clock.h"

/** Each insert makes a part that ClickHouse must merge, so it wants few and large ones. */
#define WRITE_GAP_NS (500 * NS_PER_MS)
#define FIRST_VERSION_WITH_FSYNC 21

#define SAMPLE_COLUMNS                                                                      \
    "total_count UInt64, total_weight UInt64, stacks Array(UInt64), counts Array(UInt64), " \
    "weights Array(UInt64)"

static const char *const tables[] = {
    "state (version UInt64, position UInt64, shard_count UInt64, data_horizon UInt64,"
    " detail_horizon UInt64) ENGINE = MergeTree ORDER BY version",
    "entries (kind UInt8, key UInt64, last_day UInt32, terms Array(UInt64), body String)"
    " ENGINE = ReplacingMergeTree(last_day) ORDER BY (kind, key)",
    "chunks (series UInt64, time UInt32, upload UInt64, " SAMPLE_COLUMNS ")"
    " ENGINE = ReplacingMergeTree PARTITION BY intDiv(time, 86400) ORDER BY (series, time, upload)",
    "hours (series UInt64, time UInt32, chunk_count UInt64, " SAMPLE_COLUMNS ")"
    " ENGINE = ReplacingMergeTree(chunk_count) PARTITION BY intDiv(time, 86400)"
    " ORDER BY (series, time)",
};

struct shard_job {
    struct shard *shard;
    shard_task *task;
    void *context;
    pthread_mutex_t *lock;
    pthread_t thread;
    bool has_thread;
    struct error *error;
};

static void *run_job(void *argument)
{
    struct shard_job *job = argument;
    job->error = job->task(job->shard, job->context, job->lock);
    return NULL;
}

struct error *clickhouse_on_shards(struct store *store, shard_task *task, void *context)
{
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    CLEANUP(free_p) struct shard_job *jobs = xcalloc(store->shard_count, sizeof(*jobs));
    for (size_t i = 0; i < store->shard_count; i++) {
        jobs[i] = (struct shard_job){&clickhouse_store_of(store)->shards[i], task, context, &lock};
        jobs[i].has_thread = pthread_create(&jobs[i].thread, NULL, run_job, &jobs[i]) == 0;
        if (!jobs[i].has_thread)
            run_job(&jobs[i]);
    }
    struct error *first = NULL;
    for (size_t i = 0; i < store->shard_count; i++) {
        if (jobs[i].has_thread)
            pthread_join(jobs[i].thread, NULL);
        if (first)
            error_destroy(jobs[i].error);
        else
            first = jobs[i].error;
    }
    return first;
}

/** The greatest value in each column of `state`, to which rows are only ever added. */
enum {
    STATE_VERSION,
    STATE_POSITION,
    STATE_SHARD_COUNT,
    STATE_DATA_HORIZON,
    STATE_DETAIL_HORIZON,
    STATE_COLUMNS
};

/** A server that was given too few shards, or one twice, would pass off a wrong sum as whole. */
static struct error *read_state(const struct shard *shard, size_t shard_count, uint64_t *state)
{
    TRY(shard_select_numbers(shard,
                             "SELECT max(version), max(position), max(shard_count),"
                             " max(data_horizon), max(detail_horizon) FROM state",
                             state, STATE_COLUMNS));
    TRY(error_wrap(store_check_version(state[STATE_VERSION]), "cannot use %s", shard->name));
    if (!state[STATE_VERSION] ||
        (state[STATE_POSITION] == shard->position && state[STATE_SHARD_COUNT] <= shard_count))
        return NULL;
    return error_hint(
        error_new(ERROR_SYSTEM,
                  "%s is shard %" PRIu64 " of %" PRIu64 ", but is given as %zu of %zu", shard->name,
                  state[STATE_POSITION] + 1, state[STATE_SHARD_COUNT], shard->position + 1,
                  shard_count),
        "give every server the same --clickhouse list, in the same order; new shards go last");
}

struct horizons_job {
    size_t shard_count;
    struct horizons *horizons;
};

static void take_later(int64_t *time_s, uint64_t stated_s)
{
    *time_s = MAX(*time_s, (int64_t)MIN(stated_s, (uint64_t)LATEST_TIME_S));
}

static struct error *read_horizons(struct shard *shard, void *context, pthread_mutex_t *lock)
{
    struct horizons_job *job = context;
    uint64_t state[STATE_COLUMNS];
    TRY(read_state(shard, job->shard_count, state));
    pthread_mutex_lock(lock);
    take_later(&job->horizons->data_s, state[STATE_DATA_HORIZON]);
    take_later(&job->horizons->detail_s, state[STATE_DETAIL_HORIZON]);
    pthread_mutex_unlock(lock);
    return NULL;
}

static struct error *clickhouse_horizons(struct store *store, struct horizons *horizons)
{
    *horizons = (struct horizons){0};
    return clickhouse_on_shards(store, read_horizons,
                                &(struct horizons_job){store->shard_count, horizons});
}

static struct error *create_tables(const struct shard *shard)
{
    TRY(shard_create_database(shard));
    uint64_t version = 0;
    TRY(shard_select_numbers(shard, "SELECT toUInt64(splitByChar('.', version())[1])", &version,
                             1));
    const char *durability = version >= FIRST_VERSION_WITH_FSYNC
                                 ? ", fsync_after_insert = 1, fsync_part_directory = 1"
                                 : "";
    for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
        TRY(shard_run(shard, "CREATE TABLE IF NOT EXISTS %s SETTINGS index_granularity = 256%s",
                      tables[i], durability));
    return NULL;
}

static struct error *enrol_shard(const struct shard *shard, size_t shard_count)
{
    uint64_t state[STATE_COLUMNS];
    TRY(read_state(shard, shard_count, state));
    if (state[STATE_SHARD_COUNT] == shard_count)
        return NULL;
    return shard_run(shard, "INSERT INTO state VALUES (%d, %zu, %zu, 0, 0)", STORE_SCHEMA_VERSION,
                     shard->position, shard_count);
}

static void clickhouse_destroy(struct store *base)
{
    struct clickhouse_store *store = clickhouse_store_of(base);
    for (size_t i = 0; i < base->shard_count; i++)
        shard_deinit(&store->shards[i]);
    free(store->shards);
    free(store);
}

static const struct store_ops clickhouse_ops = {
    .write = clickhouse_write,
    .horizons = clickhouse_horizons,
    .find_series = clickhouse_find_series,
    .sum = clickhouse_sum,
    .load = clickhouse_load,
    .roll_up = clickhouse_roll_up,
    .usage = clickhouse_usage,
    .expire = clickhouse_expire,
    .destroy = clickhouse_destroy,
};

struct error *clickhouse_store_open(const string_vec *urls, const char *ca_file, struct store **out)
{
    struct clickhouse_store *store = xcalloc(1, sizeof(*store));
    CLEANUP(store_destroy_p) struct store *base = &store->store;
    *base = (struct store){.ops = &clickhouse_ops,
                           .shard_count = urls->count,
                           .expiry_step_s = DAY_S,
                           .write_gap_ns = WRITE_GAP_NS};
    store->shards = xcalloc(urls->count, sizeof(struct shard));
    for (size_t i = 0; i < urls->count; i++) {
        store->shards[i].position = i;
        TRY(shard_init(&store->shards[i], urls->items[i], ca_file));
        TRY(create_tables(&store->shards[i]));
    }
    struct horizons horizons;
    TRY(clickhouse_horizons(base, &horizons)); // checks every shard before any is changed
    // Last first: if a shard is listed twice, the others are not yet bound to that list.
    for (size_t i = urls->count; i--;)
        TRY(enrol_shard(&store->shards[i], urls->count));
    *out = TAKE(base);
    return NULL;
}
