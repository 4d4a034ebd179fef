#include "fleet/store/sqlite/sqlite_store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/guarded_path.h"

#define APPLICATION_ID 0x536f6e64 // "Sond"
#define DATABASE_NAME "sonde.db"
#define LOG_ROOM (4 * MIB)

/** Step N takes the schema from version N to N + 1. Released steps never change. */
static const char *const migrations[STORE_SCHEMA_VERSION] = {
    "PRAGMA application_id = 0x536f6e64;"
    "CREATE TABLE state (data_horizon INTEGER, detail_horizon INTEGER, rolled_up INTEGER);"
    "INSERT INTO state VALUES (0, 0, 0);"
    "CREATE TABLE uploads (time INTEGER, id INTEGER, PRIMARY KEY (time, id)) WITHOUT ROWID;"
    "CREATE TABLE entries (key INTEGER PRIMARY KEY AUTOINCREMENT, kind INTEGER, hash INTEGER,"
    "                      last_day INTEGER, body BLOB, UNIQUE (kind, hash));"
    "CREATE TABLE terms (term INTEGER, series INTEGER, PRIMARY KEY (term, series)) WITHOUT ROWID;"
    "CREATE TABLE chunks (number INTEGER PRIMARY KEY AUTOINCREMENT, series INTEGER, time INTEGER,"
    "                     count INTEGER, weight INTEGER, points BLOB);"
    "CREATE INDEX chunks_by_series ON chunks (series, time);"
    "CREATE TABLE rollups (span INTEGER, series INTEGER, time INTEGER, count INTEGER,"
    "                      weight INTEGER, points BLOB, UNIQUE (span, series, time));"
    "PRAGMA user_version = 1;",
};

struct connection *sqlite_begin_write(struct sqlite_store *store)
{
    pthread_mutex_lock(&store->lock);
    connection_script(&store->writer, "BEGIN IMMEDIATE");
    return &store->writer;
}

/** False only for want of room: a file system that cannot set any aside does without. */
static bool claim_room(int fd, off_t size)
{
    struct stat status;
    return fstat(fd, &status) != 0 || status.st_size >= size ||
           fallocate(fd, FALLOC_FL_KEEP_SIZE, status.st_size, size - status.st_size) == 0 ||
           errno != ENOSPC;
}

static void claim_log_room(const struct sqlite_store *store)
{
    CLEANUP(close_p)
    int fd = openat(store->directory_fd, DATABASE_NAME "-wal", O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0)
        claim_room(fd, LOG_ROOM);
}

struct error *sqlite_end_write(struct sqlite_store *store)
{
    struct connection *db = &store->writer;
    int64_t size = connection_run(db, "PRAGMA page_count", NO_ARGUMENTS) *
                   connection_run(db, "PRAGMA page_size", NO_ARGUMENTS);
    if (!claim_room(store->database_fd, size))
        connection_fail(db, error_errno(ENOSPC, "the database cannot grow"));
    struct error *err = connection_finish(db);
    if (err) {
        map_deinit(&store->known);
        sqlite3_wal_checkpoint(db->db, NULL); // the log may be full: let the next write reuse it
    }
    pthread_mutex_unlock(&store->lock);
    return err;
}

void sqlite_add_points(struct connection *db, sqlite3_stmt *rows, int column, struct sums *sums)
{
    if (!sums_add_encoded(sums, column_bytes(rows, column)))
        connection_fail(db, error_new(ERROR_SYSTEM, "stored samples are damaged"));
}

/** Writes nothing to a database that is up to date, so that a server can start on a full disk. */
static struct error *prepare_database(struct connection *db)
{
    int64_t version = connection_run(db, "PRAGMA user_version", NO_ARGUMENTS);
    if (connection_run(db, "PRAGMA application_id", NO_ARGUMENTS) != APPLICATION_ID &&
        connection_run(db, "SELECT count(*) FROM sqlite_master", NO_ARGUMENTS))
        return error_new(ERROR_CORRUPT, "it is not a database of Sonde's");
    TRY(connection_finish(db));
    TRY(store_check_version((uint64_t)version));

    if (version == 0)
        connection_script(db, "PRAGMA auto_vacuum = INCREMENTAL");
    int keep_log_files = 1;
    sqlite3_file_control(db->db, "main", SQLITE_FCNTL_PERSIST_WAL, &keep_log_files);
    connection_script(db, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                          "PRAGMA journal_size_limit = 67108864; PRAGMA cache_size = -65536;"
                          "PRAGMA secure_delete = OFF; PRAGMA temp_store = MEMORY");
    for (; version < STORE_SCHEMA_VERSION; version++) {
        connection_script(db, "BEGIN IMMEDIATE");
        connection_script(db, migrations[version]);
        TRY(connection_finish(db));
    }
    return connection_finish(db);
}

static void sqlite_destroy(struct store *base)
{
    struct sqlite_store *store = sqlite_store_of(base);
    connection_close(&store->writer);
    if (store->database_fd >= 0) // closing emptied the log
        claim_log_room(store);
    close_p(&store->database_fd);
    close_p(&store->directory_fd);
    map_deinit(&store->known);
    pthread_mutex_destroy(&store->lock);
    free(store->path);
    free(store);
}

static const struct store_ops sqlite_ops = {
    .write = sqlite_write,
    .horizons = sqlite_horizons,
    .find_series = sqlite_find_series,
    .sum = sqlite_sum,
    .load = sqlite_load,
    .roll_up = sqlite_roll_up,
    .usage = sqlite_usage,
    .expire = sqlite_expire,
    .destroy = sqlite_destroy,
};

/** A second server could expire entries that this one believes are stored. */
static struct error *lock_directory(const char *directory, int *fd)
{
    TRY(guarded_folder_open(directory, fd));
    if (flock(*fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return error_hint(error_new(ERROR_USAGE, "another server is using %s", directory),
                          "give each server its own --data, or let them share --clickhouse");
    return NULL;
}

/** SQLite opens by name, and refuses a link. Give it the name of the folder that is held open. */
static struct error *name_database(struct sqlite_store *store, const char *directory)
{
    CLEANUP(free_p) char *resolved = realpath(directory, NULL);
    struct stat named, held;
    if (!resolved || stat(resolved, &named) != 0 || fstat(store->directory_fd, &held) != 0)
        return error_errno(errno, "cannot open %s", directory);
    if (named.st_dev != held.st_dev || named.st_ino != held.st_ino)
        return error_new(ERROR_USAGE, "cannot open %s: it is not at %s", directory, resolved);
    store->path = xasprintf("%s/" DATABASE_NAME, resolved);
    return NULL;
}

struct error *sqlite_store_open(const char *directory, struct store **out)
{
    struct sqlite_store *store = xcalloc(1, sizeof(*store));
    CLEANUP(store_destroy_p) struct store *base = &store->store;
    *base = (struct store){.ops = &sqlite_ops, .shard_count = 1, .expiry_step_s = HOUR_S};
    store->database_fd = store->directory_fd = -1;
    pthread_mutex_init(&store->lock, NULL);
    TRY(lock_directory(directory, &store->directory_fd));
    TRY(name_database(store, directory));
    connection_open(&store->writer, store->path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
    TRY(error_wrap(prepare_database(&store->writer), "cannot open %s", store->path));
    store->database_fd = open(store->path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
    if (store->database_fd < 0)
        return error_errno(errno, "cannot open %s", store->path);
    claim_log_room(store);
    *out = TAKE(base);
    return NULL;
}
