/**
 * Where a server keeps profiles: SQLite on one machine, or ClickHouse on many.
 *
 * Locations, stacks and series are each stored once, under keys of the store's choosing. An upload
 * adds one chunk for each of its series: a count and a weight for each stack. Rollups add chunks up
 * over time, so that long ranges read little; an answer is the same with or without them.
 * Labels reach a store only as opaque bodies and numeric terms. Every operation is safe from any
 * thread, and gives a whole answer or an error.
 */
#pragma once

#include "fleet/store/batch.h"
#include "fleet/times.h"

enum {
    STORE_SCHEMA_VERSION = 1,
    MAX_QUERY_SERIES = 1000000,
    MAX_QUERY_POINTS = 5000000,
    MAX_QUERY_FRAMES = 256 * 1024 * 1024, // over all of its distinct stacks
};

/** What a store has given up. Both are whole hours, and only ever move forward. */
struct horizons {
    int64_t data_s;   // nothing before this is kept
    int64_t detail_s; // before this, only sums by the hour
};

struct store_usage {
    uint64_t bytes;
    struct horizons oldest; // the earliest time of each kind that is stored, or LATEST_TIME_S
};

struct store_scope {
    struct time_range range; // of whole hours, where it lies before the detail horizon
    struct horizons horizons;
    uint64_t deadline_ns; // on the monotonic clock
};

enum sum_key {
    SUM_BY_STACK,
    SUM_BY_SERIES,
    SUM_BY_TIME,
};

struct sum_request {
    struct store_scope scope;
    u64_vec series;
    enum sum_key by;
    int64_t step_s;   // SUM_BY_TIME: each key is a multiple of this
    bool latest_only; // read only the last chunk of each series, as snapshots need
};

/** The numbers are stored. */
enum entry_kind {
    ENTRY_LOCATION = 0,
    ENTRY_STACK = 1,
    ENTRY_SERIES = 2,
};

/** Called from one thread at a time, and perhaps more than once for a key. */
typedef struct error *entry_visitor(void *context, uint64_t key, struct bytes body);

struct entry_sink {
    entry_visitor *visit;
    void *context;
};

struct store;

struct store_ops {
    /** Stores the batches durably. After an error any of them may be stored: write them again. */
    struct error *(*write)(struct store *store, size_t shard, const struct batch *const *batches,
                           size_t count);
    /** Also proves that the whole store can be reached. */
    struct error *(*horizons)(struct store *store, struct horizons *horizons);
    /** Visits at least the series that have every term, and samples in the scope's range. */
    struct error *(*find_series)(struct store *store, const struct store_scope *scope,
                                 const u64_vec *terms, struct entry_sink sink);
    /** Adds to `sums` the chunks whose time is in the scope's range. */
    struct error *(*sum)(struct store *store, const struct sum_request *request, struct sums *sums);
    /** Visits the locations or stacks that have these keys, which must be sorted. */
    struct error *(*load)(struct store *store, const struct store_scope *scope,
                          enum entry_kind kind, const u64_vec *keys, struct entry_sink sink);
    /** Brings the rollups up to date. */
    struct error *(*roll_up)(struct store *store);
    struct error *(*usage)(struct store *store, struct store_usage *usage);
    /** Moves the horizons, to multiples of `expiry_step_s`, and frees what falls behind them. */
    struct error *(*expire)(struct store *store, struct horizons horizons);
    void (*destroy)(struct store *store);
};

struct store {
    const struct store_ops *ops;
    size_t shard_count;
    int64_t expiry_step_s;
    uint64_t write_gap_ns; // the pause that a shard wants between writes
};

/** Opens the database in `directory`, creating both if need be. */
MUST_USE struct error *sqlite_store_open(const char *directory, struct store **out);

/** Takes a URL for each shard, and creates the tables if need be. `ca_file` may be NULL. */
MUST_USE struct error *clickhouse_store_open(const string_vec *urls, const char *ca_file,
                                             struct store **out);

void store_destroy(struct store *store);
DEFINE_CLEANUP(store_destroy, struct store *)

/** Refuses a query that is past its deadline, or that has gathered too many points. */
MUST_USE struct error *store_check_limits(const struct store_scope *scope, size_t point_count);

/** Refuses a schema that a later release wrote. */
MUST_USE struct error *store_check_version(uint64_t version);
