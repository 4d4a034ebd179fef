/**
 * The parts of the SQLite store. One connection writes; each read has its own and, with the
 * write-ahead log, sees one moment without waiting.
 *
 * Chunks are numbered as they arrive. Those up to `state.rolled_up` are in the rollups, and the
 * rest in none, so a late upload needs no special care: a read adds the rest to the rollups.
 *
 * Deleting takes room in the log. So that a full disk cannot prevent it, the log has room set
 * aside, a commit first claims what the database will need to take it from the log, and upkeep goes
 * in steps that fit.
 */
#pragma once

#include <pthread.h>

#include "fleet/store/sqlite/connection.h"
#include "fleet/store/store.h"

/** The spans of the rollups, longest first. Each is a multiple of the next. */
static const int64_t rollup_spans_s[] = {HOUR_S, 5 * MINUTE_S};

struct sqlite_store {
    struct store store;
    char *path;
    int directory_fd;      // locked
    int database_fd;       // for claiming room; closing it would drop SQLite's locks
    struct horizons swept; // nothing is left behind these; the upkeep's alone
    pthread_mutex_t lock;  // guards the rest
    struct connection writer;
    struct map known; // entries that are stored: hash and kind to key and last day of use
};

static inline struct sqlite_store *sqlite_store_of(struct store *store)
{
    return (struct sqlite_store *)store;
}

/** Takes the writer and starts a transaction. */
struct connection *sqlite_begin_write(struct sqlite_store *store);
MUST_USE struct error *sqlite_end_write(struct sqlite_store *store);

/** Adds a column of packed points to `sums`. */
void sqlite_add_points(struct connection *db, sqlite3_stmt *rows, int column, struct sums *sums);

// The operations of store.h.
struct error *sqlite_write(struct store *base, size_t shard, const struct batch *const *batches,
                           size_t count);
struct error *sqlite_horizons(struct store *store, struct horizons *horizons);
struct error *sqlite_find_series(struct store *store, const struct store_scope *scope,
                                 const u64_vec *terms, struct entry_sink sink);
struct error *sqlite_sum(struct store *store, const struct sum_request *request, struct sums *sums);
struct error *sqlite_load(struct store *store, const struct store_scope *scope,
                          enum entry_kind kind, const u64_vec *keys, struct entry_sink sink);
struct error *sqlite_usage(struct store *store, struct store_usage *usage);
struct error *sqlite_roll_up(struct store *base);
struct error *sqlite_expire(struct store *base, struct horizons horizons);
