/** Fuzzes what lies behind a .sonde file's checksums, which random changes would never get past. */
#include "fuzz.h"

#include <assert.h>
#include <zstd.h>

#include "profile/filter.h"
#include "profile/merge.h"
#include "profile/sonde_file.h"

static void wrap_as_file(const uint8_t *record, size_t size, struct buffer *file)
{
    static ZSTD_CCtx *compressor;
    if (!compressor) {
        compressor = ZSTD_createCCtx();
        ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, 1);
    }
    buffer_append(file, SONDE_MAGIC "\1\0", SONDE_MAGIC_SIZE + 2);
    size_t room = ZSTD_compressBound(size);
    char *frame = buffer_reserve(file, room);
    file->size += ZSTD_compress2(compressor, frame, room, record, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(buffer_deinit) struct buffer file = {0};
    wrap_as_file(data, size, &file);
    CLEANUP(profile_destroy_p) struct profile *profile = NULL;
    error_destroy(sonde_file_read(file.data, file.size, NULL, &profile));
    if (!profile)
        return 0;

    file.size = 0;
    sonde_file_encode(profile, &file);
    CLEANUP(profile_destroy_p) struct profile *copy = NULL;
    error_destroy(sonde_file_read(file.data, file.size, NULL, &copy));
    assert(copy && copy->samples.count == profile->samples.count);
    error_destroy(profile_filter(profile, &(struct filter){.hide = "a", .no_inline = true}));
    error_destroy(profile_merge(copy, profile));
    return 0;
}
