/**
 * The parts of the ClickHouse store. Its SQL runs on version 18.16 and on current ones.
 *
 * Sonde does the sharding, so ClickHouse needs no cluster set-up: an upload goes whole to one
 * shard, and a read asks all of them at once and adds up their sums. Keys are hashes of content, so
 * servers share no state. A retry writes the same rows again, and FINAL reads them once.
 *
 * A row of `hours` states how many chunks it adds up. A read uses an hour's rollups only if they
 * account for every chunk of that hour, and otherwise reads the chunks.
 */
#pragma once

#include <pthread.h>

#include "fleet/store/clickhouse/shard.h"
#include "fleet/store/store.h"

#define SQL_HOUR "intDiv(time, 3600) * 3600"

struct clickhouse_store {
    struct store store;
    struct shard *shards;
};

static inline struct clickhouse_store *clickhouse_store_of(struct store *store)
{
    return (struct clickhouse_store *)store;
}

/** `lock` is for what the shards' tasks share through `context`. */
typedef struct error *shard_task(struct shard *shard, void *context, pthread_mutex_t *lock);

/** Runs `task` for every shard at once. Fails if any of them does. */
MUST_USE struct error *clickhouse_on_shards(struct store *store, shard_task *task, void *context);

// The operations of store.h.
struct error *clickhouse_write(struct store *store, size_t position,
                               const struct batch *const *batches, size_t count);
struct error *clickhouse_find_series(struct store *store, const struct store_scope *scope,
                                     const u64_vec *terms, struct entry_sink sink);
struct error *clickhouse_sum(struct store *store, const struct sum_request *request,
                             struct sums *sums);
struct error *clickhouse_load(struct store *store, const struct store_scope *scope,
                              enum entry_kind kind, const u64_vec *keys, struct entry_sink sink);
struct error *clickhouse_usage(struct store *store, struct store_usage *usage);
struct error *clickhouse_roll_up(struct store *store);
struct error *clickhouse_expire(struct store *store, struct horizons horizons);
