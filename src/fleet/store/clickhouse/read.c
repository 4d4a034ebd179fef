#include <inttypes.h>

#include "fleet/store/clickhouse/clickhouse_store.h"

enum {
    KEYS_PER_STATEMENT = 20000 // within ClickHouse's limits on a statement's size and elements
};

// A row holds thousands of stacks. In blocks of the usual size, their copies outgrow the
// processor's caches and take most of the time.
#define SMALL_BLOCKS " SETTINGS max_block_size = 32"

/**
 * The set, for IN, of the keys that one statement takes from `first` on. The caller frees it.
 * A plain list would become the name of a column, which version 18 copies for every block.
 */
static char *list_keys(const u64_vec *keys, size_t first)
{
    struct buffer list = {0};
    buffer_append_text(&list, "SELECT toUInt64(arrayJoin([");
    for (size_t i = first; i < MIN(keys->count, first + KEYS_PER_STATEMENT); i++)
        buffer_printf(&list, "%s%" PRIu64, i == first ? "" : ",", keys->items[i]);
    buffer_append_text(&list, "]))");
    return buffer_release(&list);
}

struct entries_job {
    const struct store_scope *scope;
    enum entry_kind kind;
    const char *condition;
    struct entry_sink sink;
};

static struct error *visit_entries(struct shard *shard, void *context, pthread_mutex_t *lock)
{
    const struct entries_job *job = context;
    CLEANUP(rows_deinit) struct rows rows = {0};
    TRY(shard_select(shard, job->scope->deadline_ns, &rows,
                     "SELECT key, body FROM entries WHERE kind = %d AND %s", job->kind,
                     job->condition));
    pthread_mutex_lock(lock);
    struct error *err = rows_visit_entries(&rows, job->sink);
    pthread_mutex_unlock(lock);
    return err;
}

struct error *clickhouse_find_series(struct store *store, const struct store_scope *scope,
                                     const u64_vec *terms, struct entry_sink sink)
{
    CLEANUP(buffer_deinit) struct buffer condition = {0};
    buffer_printf(&condition, "last_day >= %" PRId64, scope->range.from_s / DAY_S);
    VEC_EACH (term, terms)
        buffer_printf(&condition, " AND has(terms, toUInt64(%" PRIu64 "))", *term);
    struct entries_job job = {scope, ENTRY_SERIES, buffer_text(&condition), sink};
    return clickhouse_on_shards(store, visit_entries, &job);
}

struct error *clickhouse_load(struct store *store, const struct store_scope *scope,
                              enum entry_kind kind, const u64_vec *keys, struct entry_sink sink)
{
    for (size_t first = 0; first < keys->count; first += KEYS_PER_STATEMENT) {
        CLEANUP(free_p) char *list = list_keys(keys, first);
        CLEANUP(free_p) char *condition = xasprintf("key IN (%s)", list);
        struct entries_job job = {scope, kind, condition, sink};
        TRY(clickhouse_on_shards(store, visit_entries, &job));
    }
    return NULL;
}

struct sum_job {
    const struct sum_request *request;
    const char *selection; // the condition on series and time
    struct sums *sums;
};

/** Has the shard add up the rows of `table` that are selected and that meet `condition`. */
static struct error *sum_table(const struct shard *shard, const struct sum_job *job,
                               const char *table, const char *condition, pthread_mutex_t *lock)
{
    const struct sum_request *request = job->request;
    CLEANUP(buffer_deinit) struct buffer sql = {0};
    if (request->by == SUM_BY_STACK)
        buffer_printf(&sql,
                      "SELECT key, sum(n), sum(weight) FROM %s FINAL"
                      " ARRAY JOIN stacks AS key, counts AS n, weights AS weight",
                      table);
    else if (request->by == SUM_BY_SERIES)
        buffer_printf(&sql, "SELECT series AS key");
    else
        buffer_printf(&sql, "SELECT toUInt64(time - time %% %" PRId64 ") AS key", request->step_s);
    if (request->by != SUM_BY_STACK)
        buffer_printf(&sql, ", sum(total_count), sum(total_weight) FROM %s FINAL", table);

    bool joins_many = request->by == SUM_BY_STACK && !request->latest_only;
    CLEANUP(rows_deinit) struct rows rows = {0};
    TRY(shard_select(shard, request->scope.deadline_ns, &rows,
                     "%s WHERE %s AND (%s) GROUP BY key LIMIT %d%s", buffer_text(&sql),
                     job->selection, condition, MAX_QUERY_POINTS + 1,
                     joins_many ? SMALL_BLOCKS : ""));
    pthread_mutex_lock(lock);
    struct error *err = rows_add_points(&rows, job->sums);
    size_t point_count = job->sums->points.count;
    pthread_mutex_unlock(lock);
    return err ? err : store_check_limits(&request->scope, point_count);
}

typedef VEC(struct time_range) range_vec;

/** Adds a range after the others, joining it to the last if they touch. */
static void append_range(range_vec *ranges, struct time_range range)
{
    if (range.from_s >= range.to_s)
        return;
    if (ranges->count && VEC_LAST(ranges).to_s == range.from_s)
        VEC_LAST(ranges).to_s = range.to_s;
    else
        VEC_PUSH(ranges, range);
}

/** The hours for which rollups are all there is, and those whose rollups miss no chunk. */
static struct error *find_rolled_up(const struct shard *shard, const struct sum_job *job,
                                    range_vec *hours)
{
    const struct sum_request *request = job->request;
    struct time_range whole = time_range_inner(request->scope.range, HOUR_S);
    int64_t detail_s = request->scope.horizons.detail_s;
    append_range(hours, (struct time_range){whole.from_s, MIN(whole.to_s, detail_s)});
    whole.from_s = MAX(whole.from_s, detail_s);
    if (whole.from_s >= whole.to_s || (request->by == SUM_BY_TIME && request->step_s % HOUR_S))
        return NULL;

    // Rollups are counted first: a chunk that arrives in between then only makes one look stale.
    CLEANUP(rows_deinit) struct rows rows = {0};
    CLEANUP(sums_deinit) struct sums rolled = {0}, stored = {0};
    TRY(shard_select(shard, request->scope.deadline_ns, &rows,
                     "SELECT toUInt64(time) AS hour, sum(chunk_count), toUInt64(0) FROM hours FINAL"
                     " WHERE %s GROUP BY hour ORDER BY hour",
                     job->selection));
    TRY(rows_add_points(&rows, &rolled));
    TRY(shard_select(shard, request->scope.deadline_ns, &rows,
                     "SELECT toUInt64(" SQL_HOUR ") AS hour, count(), toUInt64(0)"
                     " FROM chunks FINAL WHERE %s GROUP BY hour",
                     job->selection));
    TRY(rows_add_points(&rows, &stored));
    VEC_EACH (hour, &rolled.points) {
        int64_t hour_s = (int64_t)hour->key;
        if (hour_s >= whole.from_s && hour_s < whole.to_s &&
            hour->count >= sums_get(&stored, hour->key).count)
            append_range(hours, (struct time_range){hour_s, hour_s + HOUR_S});
    }
    return NULL;
}

static struct error *sum_ranges(const struct shard *shard, const struct sum_job *job,
                                const char *table, const range_vec *ranges, pthread_mutex_t *lock)
{
    CLEANUP(buffer_deinit) struct buffer condition = {0};
    VEC_EACH (range, ranges)
        buffer_printf(&condition, "%s(time >= %" PRId64 " AND time < %" PRId64 ")",
                      condition.size ? " OR " : "", range->from_s, range->to_s);
    return ranges->count ? sum_table(shard, job, table, buffer_text(&condition), lock) : NULL;
}

static struct error *sum_everything(struct shard *shard, void *context, pthread_mutex_t *lock)
{
    const struct sum_job *job = context;
    CLEANUP(vec_deinit) range_vec hours = {0}, gaps = {0};
    TRY(find_rolled_up(shard, job, &hours));
    struct time_range rest = job->request->scope.range;
    VEC_EACH (range, &hours) {
        append_range(&gaps, (struct time_range){rest.from_s, range->from_s});
        rest.from_s = range->to_s;
    }
    append_range(&gaps, rest);
    TRY(sum_ranges(shard, job, "hours", &hours, lock));
    return sum_ranges(shard, job, "chunks", &gaps, lock);
}

static struct error *sum_latest(struct shard *shard, void *context, pthread_mutex_t *lock)
{
    const struct sum_job *job = context;
    CLEANUP(free_p)
    char *condition = xasprintf("(series, time, upload) IN (SELECT series, time, upload FROM chunks"
                                " WHERE %s ORDER BY time DESC LIMIT 1 BY series)",
                                job->selection);
    return sum_table(shard, job, "chunks", condition, lock);
}

struct error *clickhouse_sum(struct store *store, const struct sum_request *request,
                             struct sums *sums)
{
    struct time_range range = request->scope.range;
    // Rows lie in the order of their series. In any other, each statement would read them all.
    CLEANUP(vec_deinit) u64_vec series = {0};
    VEC_EACH (key, &request->series)
        VEC_PUSH(&series, *key);
    VEC_SORT(&series, compare_u64);
    for (size_t first = 0; first < series.count; first += KEYS_PER_STATEMENT) {
        CLEANUP(free_p) char *list = list_keys(&series, first);
        CLEANUP(free_p)
        char *selection = xasprintf("series IN (%s) AND time >= %" PRId64 " AND time < %" PRId64,
                                    list, range.from_s, range.to_s);
        struct sum_job job = {request, selection, sums};
        TRY(clickhouse_on_shards(store, request->latest_only ? sum_latest : sum_everything, &job));
    }
    return NULL;
}
