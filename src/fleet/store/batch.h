/** One upload, taken apart into what stores keep: locations, stacks, and a chunk per series. */
#pragma once

#include "fleet/store/series.h"
#include "fleet/store/sums.h"
#include "profile/profile.h"

enum {
    MAX_BATCH_SERIES = 10000,
    MAX_BATCH_FRAMES = 16 * 1024 * 1024, // over all of its distinct stacks
    MAX_BATCH_TEXT_SIZE = 64 * MIB,      // over all of its distinct locations
};

struct batch_location {
    uint64_t hash;
    struct bytes body;
};

struct batch_stack {
    uint64_t hash;
    uint32_t first_frame; // in `frames`, leaf first
    uint32_t depth;
};

struct batch_chunk {
    uint64_t series_hash;
    struct bytes series_body;
    u64_vec terms;
    struct sums by_stack; // keys are positions in `stacks`
};

/** Hashes are of content, so every server gives an entry the same one. */
struct batch {
    uint64_t upload_id; // batches with the same ID and time count once
    int64_t time_s;
    uint64_t origin; // a hash of the upload's own labels, which chooses its shard
    VEC(struct batch_location) locations;
    VEC(struct batch_stack) stacks;
    u32_vec frames; // positions in `locations`
    VEC(struct batch_chunk) chunks;
    struct arena bodies;
};

/** Fills all but the ID and the time. `labels` override those of the profile's samples. */
MUST_USE struct error *batch_fill(struct batch *batch, const struct profile *profile,
                                  const label_vec *labels);
void batch_deinit(struct batch *batch);

/** Roughly the memory that it holds. */
size_t batch_size(const struct batch *batch);

/** Appends a stack's stored body: the keys of its locations, leaf first, as varints. */
void batch_encode_stack(const struct batch *batch, const struct batch_stack *stack,
                        const uint64_t *location_keys, struct buffer *body);
