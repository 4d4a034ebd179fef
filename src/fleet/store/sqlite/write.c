#include "fleet/store/sqlite/sqlite_store.h"

enum {
    MAX_KNOWN_ENTRIES = 4000000,
    DAY_BITS = 16, // of a value in `known`; the key has the rest
};

struct batch_writer {
    struct sqlite_store *store;
    const struct batch *batch;
    int64_t day;
    u64_vec location_keys;
    u64_vec stack_keys;
    point_vec points;
    struct buffer scratch;
};

static void batch_writer_deinit(struct batch_writer *writer)
{
    vec_deinit(&writer->location_keys);
    vec_deinit(&writer->stack_keys);
    vec_deinit(&writer->points);
    buffer_deinit(&writer->scratch);
}

/** The key of an entry that is stored and marked as used on this day, or 0. */
static uint64_t known_key(const struct batch_writer *writer, enum entry_kind kind, uint64_t hash)
{
    const uint64_t *known = map_find(&writer->store->known, hash_pair(kind, hash));
    return known && (uint16_t)*known >= writer->day ? *known >> DAY_BITS : 0;
}

static uint64_t store_entry(struct batch_writer *writer, enum entry_kind kind, uint64_t hash,
                            struct bytes body)
{
    struct connection *db = &writer->store->writer;
    int64_t key = connection_run(db,
                                 "UPDATE entries SET last_day = max(last_day, ?3)"
                                 " WHERE kind = ?1 AND hash = ?2 RETURNING key",
                                 ARGUMENTS(kind, (int64_t)hash, writer->day));
    if (!key) {
        connection_run(db, "INSERT INTO entries (kind, hash, last_day, body) VALUES (?, ?, ?, ?)",
                       ARGUMENTS_AND_BLOB(&body, kind, (int64_t)hash, writer->day));
        key = sqlite3_last_insert_rowid(db->db);
    }
    *map_slot(&writer->store->known, hash_pair(kind, hash)) =
        (uint64_t)(key << DAY_BITS | writer->day);
    return (uint64_t)key;
}

static void write_locations_and_stacks(struct batch_writer *writer)
{
    VEC_EACH (location, &writer->batch->locations) {
        uint64_t key = known_key(writer, ENTRY_LOCATION, location->hash);
        if (!key)
            key = store_entry(writer, ENTRY_LOCATION, location->hash, location->body);
        VEC_PUSH(&writer->location_keys, key);
    }
    VEC_RESERVE(&writer->stack_keys, writer->batch->stacks.count);
    VEC_EACH (stack, &writer->batch->stacks) {
        uint64_t key = known_key(writer, ENTRY_STACK, stack->hash);
        if (!key) {
            writer->scratch.size = 0;
            batch_encode_stack(writer->batch, stack, writer->location_keys.items, &writer->scratch);
            key = store_entry(writer, ENTRY_STACK, stack->hash, buffer_bytes(&writer->scratch));
        }
        VEC_PUSH(&writer->stack_keys, key);
    }
}

static int64_t write_series(struct batch_writer *writer, const struct batch_chunk *chunk)
{
    uint64_t key = known_key(writer, ENTRY_SERIES, chunk->series_hash);
    if (key)
        return (int64_t)key;
    key = store_entry(writer, ENTRY_SERIES, chunk->series_hash, chunk->series_body);
    VEC_EACH (term, &chunk->terms)
        connection_run(&writer->store->writer, "INSERT OR IGNORE INTO terms VALUES (?, ?)",
                       ARGUMENTS((int64_t)*term, (int64_t)key));
    return (int64_t)key;
}

static void write_chunk(struct batch_writer *writer, const struct batch_chunk *chunk)
{
    int64_t series = write_series(writer, chunk);
    writer->points.count = 0;
    VEC_EACH (point, &chunk->by_stack.points)
        VEC_PUSH(&writer->points,
                 (struct point){writer->stack_keys.items[point->key], point->count, point->weight});
    writer->scratch.size = 0;
    points_encode(&writer->points, &writer->scratch);
    struct bytes points = buffer_bytes(&writer->scratch);
    struct point total = points_total(&writer->points);
    connection_run(
        &writer->store->writer,
        "INSERT INTO chunks (series, time, count, weight, points) VALUES (?, ?, ?, ?, ?)",
        ARGUMENTS_AND_BLOB(&points, series, writer->batch->time_s, (int64_t)total.count,
                           (int64_t)total.weight));
}

static void write_batch(struct sqlite_store *store, const struct batch *batch)
{
    // Behind the horizon, the record of earlier uploads is gone: this one might count twice.
    bool is_new = connection_run(&store->writer,
                                 "INSERT OR IGNORE INTO uploads SELECT ?1, ?2 FROM state"
                                 " WHERE ?1 >= detail_horizon RETURNING 1",
                                 ARGUMENTS(batch->time_s, (int64_t)batch->upload_id));
    if (!is_new)
        return;
    CLEANUP(batch_writer_deinit)
    struct batch_writer writer = {.store = store, .batch = batch, .day = batch->time_s / DAY_S};
    write_locations_and_stacks(&writer);
    VEC_EACH (chunk, &batch->chunks)
        write_chunk(&writer, chunk);
}

struct error *sqlite_write(struct store *base, size_t shard, const struct batch *const *batches,
                           size_t count)
{
    (void)shard;
    struct sqlite_store *store = sqlite_store_of(base);
    sqlite_begin_write(store);
    if (store->known.entries.count > MAX_KNOWN_ENTRIES)
        map_deinit(&store->known);
    for (size_t i = 0; i < count; i++)
        write_batch(store, batches[i]);
    return sqlite_end_write(store);
}
