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

enum {
    SMALL_COUNT_BITS = 2,
    MAX_SMALL_COUNT = (1 << SMALL_COUNT_BITS) - 1,
};

// The mean period comes first. Each point is then its key's distance from the one before, with its
// count in the low bits if that is small and its weight is that many periods. Otherwise those bits
// are 0, and the count follows, and how far the weight is from that many periods.
void points_encode(point_vec *points, struct buffer *out)
{
    VEC_SORT(points, compare_keys);
    struct point total = points_total(points);
    uint64_t period = total.count ? total.weight / total.count : 0;
    uint64_t previous_key = 0;
    buffer_append_uleb128(out, period);
    VEC_EACH (point, points) {
        uint64_t excess = point->weight - point->count * period;
        uint64_t small_count = !excess && point->count <= MAX_SMALL_COUNT ? point->count : 0;
        buffer_append_uleb128(out, (point->key - previous_key) << SMALL_COUNT_BITS | small_count);
        if (!small_count) {
            buffer_append_uleb128(out, point->count);
            buffer_append_uleb128(out, zigzag(excess));
        }
        previous_key = point->key;
    }
}

bool sums_add_encoded(struct sums *sums, struct bytes encoded)
{
    struct cursor in = cursor_over(encoded.data, encoded.size);
    uint64_t period = cursor_uleb128(&in);
    struct point point = {0};
    while (cursor_left(&in)) {
        uint64_t head = cursor_uleb128(&in);
        uint64_t small_count = head & MAX_SMALL_COUNT;
        point.key += head >> SMALL_COUNT_BITS;
        point.count = small_count ?: cursor_uleb128(&in);
        point.weight = point.count * period + (small_count ? 0 : unzigzag(cursor_uleb128(&in)));
        sums_add(sums, point);
    }
    return !in.failed;
}
