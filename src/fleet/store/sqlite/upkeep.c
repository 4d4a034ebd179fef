#include <unistd.h>

#include "fleet/store/sqlite/sqlite_store.h"

enum {
    CHUNKS_PER_ROLLUP_STEP = 200000, // uploads wait for one step at most
    PAUSE_BETWEEN_STEPS_US = 2000,
};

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

static int64_t last_chunk(struct connection *db)
{
    return connection_run(db, "SELECT max(number) FROM chunks", NO_ARGUMENTS);
}

/** Rolls up the next chunks, no further than number `last`. True if there may be more. */
static bool roll_up_step(struct connection *db, int64_t last)
{
    int64_t done = connection_run(db, "SELECT rolled_up FROM state", NO_ARGUMENTS);
    int64_t end = MIN(last, done + CHUNKS_PER_ROLLUP_STEP);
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
    return end < last && !db->error;
}

struct error *sqlite_roll_up(struct store *base)
{
    struct sqlite_store *store = sqlite_store_of(base);
    for (int64_t last = INT64_MAX;;) {
        struct connection *db = sqlite_begin_write(store);
        last = MIN(last, last_chunk(db));
        bool more = roll_up_step(db, last);
        TRY(sqlite_end_write(store));
        if (!more)
            return NULL;
        usleep(PAUSE_BETWEEN_STEPS_US); // a mutex is not fair: let waiting uploads in
    }
}

// Naming each series lets a deletion use the index.
#define ANY_SERIES "series IN (SELECT key FROM entries WHERE kind = 2)"
_Static_assert(ENTRY_SERIES == 2, "ANY_SERIES spells this number out");

static void delete_expired(struct connection *db, struct horizons horizons)
{
    connection_run(db, "DELETE FROM uploads WHERE time < ?", ARGUMENTS(horizons.detail_s));
    connection_run(db, "DELETE FROM chunks WHERE " ANY_SERIES " AND time < ?",
                   ARGUMENTS(horizons.detail_s));
    for (size_t i = 0; i < ARRAY_SIZE(rollup_spans_s); i++)
        connection_run(db, "DELETE FROM rollups WHERE span = ? AND " ANY_SERIES " AND time < ?",
                       ARGUMENTS(rollup_spans_s[i], rollup_spans_s[i] == HOUR_S
                                                        ? horizons.data_s
                                                        : horizons.detail_s));
}

struct error *sqlite_expire(struct store *base, struct horizons horizons)
{
    struct sqlite_store *store = sqlite_store_of(base);
    struct connection *db = sqlite_begin_write(store);
    while (roll_up_step(db, last_chunk(db)))
        ;
    delete_expired(db, horizons);
    int64_t first_day = horizons.data_s / DAY_S;
    if (first_day > connection_run(db, "SELECT data_horizon FROM state", NO_ARGUMENTS) / DAY_S) {
        connection_run(db, "DELETE FROM entries WHERE last_day < ?", ARGUMENTS(first_day));
        connection_run(db, "DELETE FROM terms WHERE NOT " ANY_SERIES, NO_ARGUMENTS);
    }
    connection_run(db, "UPDATE state SET data_horizon = ?, detail_horizon = ?",
                   ARGUMENTS(horizons.data_s, horizons.detail_s));
    connection_script(db, "PRAGMA incremental_vacuum");
    return sqlite_end_write(store);
}
