/* An upload in any format, taken apart for a store. Whatever is stored must read back. */
#include "fleet/server/pyroscope.h"
#include "fleet/store/batch.h"
#include "fleet/store/location.h"
#include "formats.h"

static void read_back(const struct batch *batch)
{
    CLEANUP(profile_destroy_p) struct profile *profile = profile_create();
    VEC_EACH (location, &batch->locations)
        if (!location_decode(profile, location->body))
            abort();
    CLEANUP(series_list_deinit) struct series_list list = {0};
    VEC_EACH (chunk, &batch->chunks)
        if (series_list_add(&list, chunk->series_hash, chunk->series_body) ||
            labels_check(&VEC_LAST(&list.series).labels))
            abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(profile_destroy_p) struct profile *profile = fuzz_reader(NULL, data, size);
    if (!profile)
        return 0;
    error_destroy(pyroscope_weigh_folded(profile, &(struct pyroscope_upload){.rate = "99"}));
    CLEANUP(vec_deinit) label_vec labels = {0};
    labels_set(&labels, LABEL_SERVICE, "shop");
    CLEANUP(batch_deinit) struct batch batch = {0};
    CLEANUP(error_destroy_p) struct error *err = batch_fill(&batch, profile, &labels);
    if (!err)
        read_back(&batch);
    return 0;
}
