#include "fleet/store/clickhouse/clickhouse_store.h"

enum {
    MAX_KNOWN_ENTRIES = 4000000
};

/** The rows of one write. */
struct new_rows {
    struct shard *shard;
    struct buffer entries;
    struct buffer chunks;
    struct map added; // like the shard's `known`, which it joins once the entries are stored
    struct buffer stack_body;
    u64_vec location_keys;
};

static void new_rows_deinit(struct new_rows *rows)
{
    buffer_deinit(&rows->entries);
    buffer_deinit(&rows->chunks);
    map_deinit(&rows->added);
    buffer_deinit(&rows->stack_body);
    vec_deinit(&rows->location_keys);
}

static void append_u32(struct buffer *out, uint32_t value)
{
    buffer_append(out, &value, sizeof(value));
}

static void append_u64(struct buffer *out, uint64_t value)
{
    buffer_append(out, &value, sizeof(value));
}

struct entry {
    enum entry_kind kind;
    uint64_t key;
    uint32_t day;
};

/** True, once, for an entry that the shard does not hold as used on that day. */
static bool claim_entry(struct new_rows *rows, struct entry entry)
{
    uint64_t id = hash_pair(entry.kind, entry.key);
    const uint64_t *known = map_find(&rows->shard->known, id);
    if (known && *known >= entry.day)
        return false;
    uint64_t *added = map_slot(&rows->added, id);
    if (*added >= entry.day)
        return false;
    *added = entry.day;
    return true;
}

static void append_entry(struct buffer *out, struct entry entry, const u64_vec *terms,
                         struct bytes body)
{
    buffer_append_char(out, (char)entry.kind);
    append_u64(out, entry.key);
    append_u32(out, entry.day);
    buffer_append_uleb128(out, terms->count);
    VEC_EACH (term, terms)
        append_u64(out, *term);
    buffer_append_uleb128(out, body.size);
    buffer_append(out, body.data, body.size);
}

static void add_entries(struct new_rows *rows, const struct batch *batch)
{
    const u64_vec no_terms = {0};
    uint32_t day = (uint32_t)(batch->time_s / DAY_S);
    rows->location_keys.count = 0;
    VEC_EACH (location, &batch->locations) {
        struct entry entry = {ENTRY_LOCATION, location->hash, day};
        VEC_PUSH(&rows->location_keys, location->hash);
        if (claim_entry(rows, entry))
            append_entry(&rows->entries, entry, &no_terms, location->body);
    }
    VEC_EACH (stack, &batch->stacks) {
        struct entry entry = {ENTRY_STACK, stack->hash, day};
        if (!claim_entry(rows, entry))
            continue;
        rows->stack_body.size = 0;
        batch_encode_stack(batch, stack, rows->location_keys.items, &rows->stack_body);
        append_entry(&rows->entries, entry, &no_terms, buffer_bytes(&rows->stack_body));
    }
    VEC_EACH (chunk, &batch->chunks) {
        struct entry entry = {ENTRY_SERIES, chunk->series_hash, day};
        if (claim_entry(rows, entry))
            append_entry(&rows->entries, entry, &chunk->terms, chunk->series_body);
    }
}

static void append_chunk(struct buffer *out, const struct batch *batch,
                         const struct batch_chunk *chunk)
{
    const point_vec *points = &chunk->by_stack.points;
    struct point total = points_total(points);
    append_u64(out, chunk->series_hash);
    append_u32(out, (uint32_t)batch->time_s);
    append_u64(out, batch->upload_id);
    append_u64(out, total.count);
    append_u64(out, total.weight);
    buffer_append_uleb128(out, points->count);
    VEC_EACH (point, points)
        append_u64(out, batch->stacks.items[point->key].hash);
    buffer_append_uleb128(out, points->count);
    VEC_EACH (point, points)
        append_u64(out, point->count);
    buffer_append_uleb128(out, points->count);
    VEC_EACH (point, points)
        append_u64(out, point->weight);
}

struct error *clickhouse_write(struct store *store, size_t position,
                               const struct batch *const *batches, size_t count)
{
    struct shard *shard = &clickhouse_store_of(store)->shards[position];
    if (shard->known.entries.count > MAX_KNOWN_ENTRIES)
        map_deinit(&shard->known);
    CLEANUP(new_rows_deinit) struct new_rows rows = {.shard = shard};
    int64_t earliest_s = LATEST_TIME_S;
    for (size_t i = 0; i < count; i++) {
        add_entries(&rows, batches[i]);
        VEC_EACH (chunk, &batches[i]->chunks)
            append_chunk(&rows.chunks, batches[i], chunk);
        earliest_s = MIN(earliest_s, batches[i]->time_s);
    }

    // Entries go first, so that no reader meets a chunk whose stacks are missing.
    TRY(shard_insert(shard, "entries", &rows.entries));
    VEC_EACH (added, &rows.added.entries)
        *map_slot(&shard->known, added->key) = added->value;
    TRY(shard_insert(shard, "chunks", &rows.chunks));
    shard_mark_stale(shard, earliest_s);
    return NULL;
}
