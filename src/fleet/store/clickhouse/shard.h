/** One ClickHouse server, spoken to over HTTP. Rows travel in its RowBinary format. */
#pragma once

#include "fleet/store/clickhouse/rows.h"

struct shard {
    char *url; // of the server, without the database
    char *database;
    char *name;          // for messages
    const char *ca_file; // borrowed, or NULL
    size_t position;

    struct map known; // entries that it holds: hash and kind to last day of use; the writer's alone
    _Atomic int64_t stale_from_s; // no rollup before this misses a chunk that this server wrote
};

/** `url` is http[s]://[USER:PASSWORD@]HOST:PORT[/DATABASE]. Sends nothing. */
MUST_USE struct error *shard_init(struct shard *shard, const char *url, const char *ca_file);
void shard_deinit(struct shard *shard);

/** Notes that the rollups from `time_s` on may be out of date. */
void shard_mark_stale(struct shard *shard, int64_t time_s);

MUST_USE struct error *shard_create_database(const struct shard *shard);

/** Runs a statement that gives no rows. */
MUST_USE PRINTF_LIKE(2) struct error *shard_run(const struct shard *shard, const char *format, ...);

/** Replaces `rows` with those of a query. A `deadline_ns` of 0 allows the time that upkeep needs.
 */
MUST_USE PRINTF_LIKE(4) struct error *shard_select(const struct shard *shard, uint64_t deadline_ns,
                                                   struct rows *rows, const char *format, ...);

/** Reads the one row of a query that gives `count` numbers of 64 bits. */
MUST_USE struct error *shard_select_numbers(const struct shard *shard, const char *sql,
                                            uint64_t *numbers, size_t count);

/** Inserts rows, if there are any. */
MUST_USE struct error *shard_insert(const struct shard *shard, const char *table,
                                    const struct buffer *rows);
