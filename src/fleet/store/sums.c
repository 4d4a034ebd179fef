#include "fleet/store/sums.h"

static struct point *find_point(const struct sums *sums, uint64_t key)
{
    struct hash_probe probe = hash_index_probe(&sums->index, hash_pair(0, key));
    for (uint32_t at; hash_probe_next(&probe, &at);)
        if (sums->points.items[at].key == key)
            return &sums->points.items[at];
    return NULL;
}

void sums_add(struct sums *sums, struct point point)
{
    struct point *sum = find_point(sums, point.key);
    if (sum) {
        sum->count += point.count;
        sum->weight += point.weight;
        return;
    }
    hash_index_add(&sums->index, hash_pair(0, point.key), (uint32_t)sums->points.count);
    VEC_PUSH(&sums->points, point);
}

struct point sums_get(const struct sums *sums, uint64_t key)
{
    const struct point *sum = find_point(sums, key);
    return sum ? *sum : (struct point){.key = key};
}

void sums_deinit(struct sums *sums)
{
    vec_deinit(&sums->points);
    hash_index_deinit(&sums->index);
}

struct point points_total(const point_vec *points)
{
    struct point total = {0};
    VEC_EACH (point, points) {
        total.count += point->count;
        total.weight += point->weight;
    }
    return total;
}

static int compare_keys(const void *left, const void *right)
{
    const struct point *a = left, *b = right;
    return COMPARE(a->key, b->key);
}

// Zigzag coding gives differences near zero small numbers, whatever their sign.
static uint64_t zigzag(uint64_t difference)
{
    return difference << 1 ^ -(difference >> 63);
}

static uint64_t unzigzag(uint64_t coded)
{
    return coded >> 1 ^ -(coded & 1);
}

// The mean period comes first. Each point is then its key's distance from the one before, its
// count, and how far its weight is from that many periods: nearly always 0.
void points_encode(point_vec *points, struct buffer *out)
{
    VEC_SORT(points, compare_keys);
    struct point total = points_total(points);
    uint64_t period = total.count ? total.weight / total.count : 0;
    uint64_t previous_key = 0;
    buffer_append_uleb128(out, period);
    VEC_EACH (point, points) {
        buffer_append_uleb128(out, point->key - previous_key);
        buffer_append_uleb128(out, point->count);
        buffer_append_uleb128(out, zigzag(point->weight - point->count * period));
        previous_key = point->key;
    }
}

bool sums_add_encoded(struct sums *sums, struct bytes encoded)
{
    struct cursor in = cursor_over(encoded.data, encoded.size);
    uint64_t period = cursor_uleb128(&in);
    struct point point = {0};
    while (cursor_left(&in)) {
        point.key += cursor_uleb128(&in);
        point.count = cursor_uleb128(&in);
        point.weight = point.count * period + unzigzag(cursor_uleb128(&in));
        sums_add(sums, point);
    }
    return !in.failed;
}
