#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "fleet/store/sqlite/sqlite_store.h"

enum {
    ROWS_PER_STEP = 200000, // uploads wait for one step at most
    ROWS_PER_SMALL_STEP = 32,
    PAUSE_BETWEEN_STEPS_US = 2000,
};

/** Does the next part of some work, of at most `limit` rows or pages. True if there may be more. */
typedef bool upkeep_step(struct connection *db, const void *work, int64_t limit);

/** Waits for readers, so that the next write starts the log from its beginning. */
static void rewind_log(struct sqlite_store *store)
{
    pthread_mutex_lock(&store->lock);
    sqlite3_wal_checkpoint_v2(store->writer.db, NULL, SQLITE_CHECKPOINT_RESTART, NULL, NULL);
    pthread_mutex_unlock(&store->lock);
}

/** Commits each step by itself. On a full disk the steps start small, and grow while they fit. */
static struct error *run_in_steps(struct sqlite_store *store, upkeep_step *step, const void *work)
{
    for (int64_t limit = ROWS_PER_STEP;;) {
        bool more = step(sqlite_begin_write(store), work, limit);
        struct error *err = sqlite_end_write(store);
        if (err && err->system_errno == ENOSPC && limit > 1) {
            error_destroy(err);
            limit = MIN(limit / 2, ROWS_PER_SMALL_STEP);
        } else if (err || !more) {
            return err;
        } else {
            limit = MIN(limit + limit / 4, ROWS_PER_STEP);
        }
        if (limit < ROWS_PER_STEP)
            rewind_log(store);
        usleep(PAUSE_BETWEEN_STEPS_US); // a mutex is not fair: let waiting uploads in
    }
}

struct rollup {
    int64_t span_s;
    int64_t series;
    int64_t time_s;
    struct sums sums;
};

/** Adds `rollup` to the stored one, and empties it. */
static void flush_rollup(struct connection *db, struct rollup *rollup)
{
    if (!rollup->sums.points.count)
        return;
    sqlite3_stmt *stored = connection_query(
        db, "SELECT points FROM rollups WHERE span = ? AND series = ? AND time = ?",
        ARGUMENTS(rollup->span_s, rollup->series, rollup->time_s));
    while (connection_next(db, stored))
        sqlite_add_points(db, stored, 0, &rollup->sums);

    CLEANUP(buffer_deinit) struct buffer encoded = {0};
    points_encode(&rollup->sums.points, &encoded);
    struct bytes points = buffer_bytes(&encoded);
    struct point total = points_total(&rollup->sums.points);
    connection_run(db, "REPLACE INTO rollups VALUES (?, ?, ?, ?, ?, ?)",
                   ARGUMENTS_AND_BLOB(&points, rollup->span_s, rollup->series, rollup->time_s,
                                      (int64_t)total.count, (int64_t)total.weight));
    sums_deinit(&rollup->sums);
}

static void add_chunk_to(struct connection *db, struct rollup *rollup, sqlite3_stmt *chunk)
{
    int64_t series = sqlite3_column_int64(chunk, 0);
    int64_t time_s = time_floor(sqlite3_column_int64(chunk, 1), rollup->span_s);
    if (series != rollup->series || time_s != rollup->time_s)
        flush_rollup(db, rollup);
    rollup->series = series;
    rollup->time_s = time_s;
    sqlite_add_points(db, chunk, 2, &rollup->sums);
}

/** `work` is the number of the last chunk to roll up. */
static bool roll_up_step(struct connection *db, const void *work, int64_t limit)
{
    int64_t last = *(const int64_t *)work;
    int64_t done = connection_run(db, "SELECT rolled_up FROM state", NO_ARGUMENTS);
    int64_t end = MIN(last, done + limit);
    if (end <= done)
        return false;
    struct rollup rollups[ARRAY_SIZE(rollup_spans_s)];
    for (size_t i = 0; i < ARRAY_SIZE(rollups); i++)
        rollups[i] = (struct rollup){.span_s = rollup_spans_s[i]};
    sqlite3_stmt *chunks = connection_query(db,
                                            "SELECT series, time, points FROM chunks NOT INDEXED"
                                            " WHERE number > ? AND number <= ? ORDER BY 1, 2",
                                            ARGUMENTS(done, end));
    while (connection_next(db, chunks))
        for (size_t i = 0; i < ARRAY_SIZE(rollups); i++)
            add_chunk_to(db, &rollups[i], chunks);
    for (size_t i = 0; i < ARRAY_SIZE(rollups); i++)
        flush_rollup(db, &rollups[i]);
    connection_run(db, "UPDATE state SET rolled_up = ?", ARGUMENTS(end));
    return end < last;
}

struct deletion {
    const char *sql; // takes `before`, and a limit on its rows
    int64_t before;
};

static bool delete_step(struct connection *db, const void *work, int64_t limit)
{
    const struct deletion *deletion = work;
    connection_run(db, deletion->sql, ARGUMENTS(deletion->before, limit));
    return sqlite3_changes(db->db) == limit;
}

static bool vacuum_step(struct connection *db, const void *work, int64_t limit)
{
    (void)work;
    int64_t free_pages = connection_run(db, "PRAGMA freelist_count", NO_ARGUMENTS);
    CLEANUP(free_p) char *sql = xasprintf("PRAGMA incremental_vacuum(%" PRId64 ")", limit);
    connection_script(db, sql);
    int64_t left = connection_run(db, "PRAGMA freelist_count", NO_ARGUMENTS);
    return left && left < free_pages;
}

static struct error *delete_and_shrink(struct sqlite_store *store, const struct deletion *deletions,
                                       size_t count)
{
    for (size_t i = 0; i < count; i++)
        TRY(run_in_steps(store, delete_step, &deletions[i]));
    return run_in_steps(store, vacuum_step, NULL);
}

#define DELETE_SOME(table, key, condition)                                                     \
    "DELETE FROM " table " WHERE (" key ") IN (SELECT " key " FROM " table " WHERE " condition \
    " LIMIT ?2)"
// Naming each series lets a deletion use the index.
#define ANY_SERIES "series IN (SELECT key FROM entries WHERE kind = 2)"
#define OLD ANY_SERIES " AND time < ?1"
_Static_assert(ENTRY_STACK == 1 && ENTRY_SERIES == 2, "the SQL spells these numbers out");

/** Deletes what is behind the horizons. No reader looks there, so it may stop at any point. */
static struct error *sweep(struct sqlite_store *store)
{
    struct horizons now = {0};
    TRY(sqlite_horizons(&store->store, &now));
    if (now.data_s == store->swept.data_s && now.detail_s == store->swept.detail_s)
        return NULL;
    const struct deletion samples[] = {
        {DELETE_SOME("uploads", "time, id", "time < ?1"), now.detail_s},
        {DELETE_SOME("chunks", "number", OLD), now.data_s},
        {DELETE_SOME("chunks", "number", OLD " AND +number <= (SELECT rolled_up FROM state)"),
         now.detail_s},
        {DELETE_SOME("rollups", "rowid", "span = 3600 AND " OLD), now.data_s},
        {DELETE_SOME("rollups", "rowid", "span = 300 AND " OLD), now.detail_s},
    };
    TRY(delete_and_shrink(store, samples, ARRAY_SIZE(samples)));

    // Stacks go before their locations, for an upload between two steps may renew a stack.
    int64_t first_day = now.data_s / DAY_S;
    const struct deletion entries[] = {
        {DELETE_SOME("entries", "key", "+kind = 1 AND last_day < ?1"), first_day},
        {DELETE_SOME("entries", "key", "last_day < ?1"), first_day},
        {DELETE_SOME("terms", "term, series", "NOT " ANY_SERIES), 0},
    };
    if (first_day > store->swept.data_s / DAY_S)
        TRY(delete_and_shrink(store, entries, ARRAY_SIZE(entries)));
    store->swept = now;
    return NULL;
}

struct error *sqlite_roll_up(struct store *base)
{
    struct sqlite_store *store = sqlite_store_of(base);
    TRY(sweep(store)); // finishes one that was cut short
    int64_t last =
        connection_run(sqlite_begin_write(store), "SELECT max(number) FROM chunks", NO_ARGUMENTS);
    TRY(sqlite_end_write(store));
    return run_in_steps(store, roll_up_step, &last);
}

static bool move_horizons(struct connection *db, const void *work, int64_t limit)
{
    (void)limit;
    const struct horizons *horizons = work;
    connection_run(db, "UPDATE state SET data_horizon = ?, detail_horizon = ?",
                   ARGUMENTS(horizons->data_s, horizons->detail_s));
    return false;
}

struct error *sqlite_expire(struct store *base, struct horizons horizons)
{
    struct sqlite_store *store = sqlite_store_of(base);
    TRY(sweep(store)); // give up no more while deleting fails
    TRY(run_in_steps(store, move_horizons, &horizons));
    return sweep(store);
}
