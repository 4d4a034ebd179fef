/* What a store gives back: a location, a series, or packed points. */
#include "fleet/store/location.h"
#include "fleet/store/series.h"
#include "fleet/store/sums.h"
#include "fuzz.h"

/** Packing keeps every sum, even one that has wrapped around. */
static void check_round_trip(struct sums *sums)
{
    VEC_EACH (point, &sums->points)
        if (point->key >> 62)
            return;
    CLEANUP(buffer_deinit) struct buffer packed = {0};
    points_encode(&sums->points, &packed);
    CLEANUP(sums_deinit) struct sums again = {0};
    if (!sums_add_encoded(&again, buffer_bytes(&packed)))
        abort();
    VEC_EACH (point, &sums->points) {
        struct point read = sums_get(&again, point->key);
        if (read.count != point->count || read.weight != point->weight)
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes body = {data, size};
    CLEANUP(profile_destroy_p) struct profile *profile = profile_create();
    location_decode(profile, body);
    CLEANUP(series_list_deinit) struct series_list list = {0};
    error_destroy(series_list_add(&list, 1, body));
    CLEANUP(sums_deinit) struct sums sums = {0};
    if (sums_add_encoded(&sums, body))
        check_round_trip(&sums);
    return 0;
}
