#include "fleet/store/sqlite/sqlite_store.h"

static void begin_read(struct store *store, struct connection *db)
{
    connection_open(db, sqlite_store_of(store)->path, SQLITE_OPEN_READONLY);
    connection_script(db, "BEGIN");
}

struct error *sqlite_horizons(struct store *store, struct horizons *horizons)
{
    CLEANUP(connection_close) struct connection db = {0};
    begin_read(store, &db);
    horizons->data_s = connection_run(&db, "SELECT data_horizon FROM state", NO_ARGUMENTS);
    horizons->detail_s = connection_run(&db, "SELECT detail_horizon FROM state", NO_ARGUMENTS);
    return connection_finish(&db);
}

struct error *sqlite_usage(struct store *store, struct store_usage *usage)
{
    CLEANUP(connection_close) struct connection db = {0};
    begin_read(store, &db);
    usage->bytes =
        (uint64_t)connection_run(&db,
                                 "SELECT (page_count - freelist_count) * page_size"
                                 " FROM pragma_page_count, pragma_freelist_count, pragma_page_size",
                                 NO_ARGUMENTS);
    usage->oldest.detail_s =
        connection_run(&db, "SELECT ifnull(min(time), ?) FROM uploads", ARGUMENTS(LATEST_TIME_S));
    usage->oldest.data_s = connection_run(
        &db,
        "SELECT ifnull(min((SELECT min(time) FROM rollups WHERE span = ? AND series = key)), ?)"
        " FROM entries WHERE kind = ?",
        ARGUMENTS(HOUR_S, LATEST_TIME_S, ENTRY_SERIES));
    int64_t not_rolled_up_s = connection_run(&db,
                                             "SELECT ifnull(min(time), ?) FROM chunks NOT INDEXED"
                                             " WHERE number > (SELECT rolled_up FROM state)",
                                             ARGUMENTS(LATEST_TIME_S));
    usage->oldest.data_s = MIN(usage->oldest.data_s, not_rolled_up_s);
    return connection_finish(&db);
}

static void visit_entries(struct connection *db, sqlite3_stmt *rows,
                          const struct store_scope *scope, struct entry_sink sink)
{
    while (connection_next(db, rows)) {
        connection_fail(db, sink.visit(sink.context, column_u64(rows, 0), column_bytes(rows, 1)));
        connection_fail(db, store_check_limits(scope, 0));
    }
}

static int64_t rarest_term(struct connection *db, const u64_vec *terms)
{
    int64_t rarest = 0;
    int64_t fewest = INT64_MAX;
    VEC_EACH (term, terms) {
        int64_t count = connection_run(db, "SELECT count(*) FROM terms WHERE term = ?",
                                       ARGUMENTS((int64_t)*term));
        if (count < fewest) {
            fewest = count;
            rarest = (int64_t)*term;
        }
    }
    return rarest;
}

struct error *sqlite_find_series(struct store *store, const struct store_scope *scope,
                                 const u64_vec *terms, struct entry_sink sink)
{
    CLEANUP(connection_close) struct connection db = {0};
    begin_read(store, &db);
    const char *sql = "SELECT key, body FROM entries WHERE kind = ? AND last_day >= ?";
    int64_t wanted = ENTRY_SERIES;
    if (terms->count) {
        sql = "SELECT key, body FROM terms JOIN entries ON key = series"
              " WHERE term = ? AND last_day >= ?";
        wanted = rarest_term(&db, terms);
    }
    visit_entries(&db, connection_query(&db, sql, ARGUMENTS(wanted, scope->range.from_s / DAY_S)),
                  scope, sink);
    return connection_finish(&db);
}

struct error *sqlite_load(struct store *store, const struct store_scope *scope,
                          enum entry_kind kind, const u64_vec *keys, struct entry_sink sink)
{
    CLEANUP(connection_close) struct connection db = {0};
    begin_read(store, &db);
    VEC_EACH (key, keys) {
        sqlite3_stmt *rows =
            connection_query(&db, "SELECT key, body FROM entries WHERE key = ? AND kind = ?",
                             ARGUMENTS((int64_t)*key, kind));
        visit_entries(&db, rows, scope, sink);
    }
    return connection_finish(&db);
}

// The columns that add_row() reads.
#define SUM_COLUMNS "series, time, count, weight, points"
enum {
    COLUMN_SERIES,
    COLUMN_TIME,
    COLUMN_COUNT,
    COLUMN_WEIGHT,
    COLUMN_POINTS
};

struct summer {
    struct connection *db;
    const struct sum_request *request;
    struct sums *sums;
    int64_t rolled_up;
};

static void add_row(struct summer *summer, sqlite3_stmt *rows)
{
    const struct sum_request *request = summer->request;
    if (request->by == SUM_BY_STACK) {
        sqlite_add_points(summer->db, rows, COLUMN_POINTS, summer->sums);
    } else {
        uint64_t key = column_u64(rows, COLUMN_SERIES);
        if (request->by == SUM_BY_TIME)
            key = (uint64_t)time_floor(sqlite3_column_int64(rows, COLUMN_TIME), request->step_s);
        sums_add(summer->sums, (struct point){key, column_u64(rows, COLUMN_COUNT),
                                              column_u64(rows, COLUMN_WEIGHT)});
    }
    connection_fail(summer->db, store_check_limits(&request->scope, summer->sums->points.count));
}

static void add_rows(struct summer *summer, const char *sql, struct arguments arguments)
{
    sqlite3_stmt *rows = connection_query(summer->db, sql, arguments);
    while (connection_next(summer->db, rows))
        add_row(summer, rows);
}

/** Covers the middle of `range` with the longest rollups that fit, and its ends with shorter. */
static void add_rolled_up(struct summer *summer, int64_t series, struct time_range range,
                          size_t level)
{
    if (range.from_s >= range.to_s)
        return;
    if (level == ARRAY_SIZE(rollup_spans_s)) {
        add_rows(summer,
                 "SELECT " SUM_COLUMNS " FROM chunks"
                 " WHERE series = ? AND time >= ? AND time < ? AND +number <= ?",
                 ARGUMENTS(series, range.from_s, range.to_s, summer->rolled_up));
        return;
    }
    int64_t span_s = rollup_spans_s[level];
    struct time_range middle = time_range_inner(range, span_s);
    bool too_coarse = summer->request->by == SUM_BY_TIME && summer->request->step_s % span_s;
    if (middle.from_s >= middle.to_s || too_coarse) {
        add_rolled_up(summer, series, range, level + 1);
        return;
    }
    add_rows(summer,
             "SELECT " SUM_COLUMNS " FROM rollups"
             " WHERE span = ? AND series = ? AND time >= ? AND time < ?",
             ARGUMENTS(span_s, series, middle.from_s, middle.to_s));
    add_rolled_up(summer, series, (struct time_range){range.from_s, middle.from_s}, level + 1);
    add_rolled_up(summer, series, (struct time_range){middle.to_s, range.to_s}, level + 1);
}

static void add_everything(struct summer *summer)
{
    struct time_range range = summer->request->scope.range;
    CLEANUP(map_deinit) struct map wanted = {0};
    VEC_EACH (series, &summer->request->series) {
        *map_slot(&wanted, *series) = true;
        add_rolled_up(summer, (int64_t)*series, range, 0);
    }
    sqlite3_stmt *rows = connection_query(
        summer->db,
        "SELECT " SUM_COLUMNS " FROM chunks WHERE number > ? AND time >= ? AND time < ?",
        ARGUMENTS(summer->rolled_up, range.from_s, range.to_s));
    while (connection_next(summer->db, rows))
        if (map_find(&wanted, column_u64(rows, COLUMN_SERIES)))
            add_row(summer, rows);
}

static void add_latest(struct summer *summer)
{
    struct time_range range = summer->request->scope.range;
    VEC_EACH (series, &summer->request->series)
        add_rows(summer,
                 "SELECT " SUM_COLUMNS " FROM chunks"
                 " WHERE series = ? AND time >= ? AND time < ? ORDER BY time DESC LIMIT 1",
                 ARGUMENTS((int64_t)*series, range.from_s, range.to_s));
}

struct error *sqlite_sum(struct store *store, const struct sum_request *request, struct sums *sums)
{
    CLEANUP(connection_close) struct connection db = {0};
    begin_read(store, &db);
    struct summer summer = {.db = &db, .request = request, .sums = sums};
    summer.rolled_up = connection_run(&db, "SELECT rolled_up FROM state", NO_ARGUMENTS);
    if (request->latest_only)
        add_latest(&summer);
    else
        add_everything(&summer);
    return connection_finish(&db);
}
