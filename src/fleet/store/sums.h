/** Samples added up by some key: a stack, a series or a time. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/hash.h"

struct point {
    uint64_t key;
    uint64_t count;
    uint64_t weight;
};

typedef VEC(struct point) point_vec;

/** Zero-initialised is empty. */
struct sums {
    point_vec points; // one for each key, in order of arrival
    struct hash_index index;
};

void sums_add(struct sums *sums, struct point point);

/** The point of `key`, which is zero if nothing was added to it. */
struct point sums_get(const struct sums *sums, uint64_t key);
void sums_deinit(struct sums *sums);

/** The counts and weights of all points together. */
struct point points_total(const point_vec *points);

/** Sorts the points and packs them, most in a byte or two when keys are dense. Keys have at most 62
 * bits. */
void points_encode(point_vec *points, struct buffer *out);

/** Adds what points_encode() packed. False if the bytes are damaged. */
MUST_USE bool sums_add_encoded(struct sums *sums, struct bytes encoded);
