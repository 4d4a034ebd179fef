#include "binary/decompress.h"

#include <libdeflate.h>
#include <lzma.h>
#include <stdlib.h>
#include <zstd.h>

// Deflate cannot pack tighter than this. Zstandard can, but no real debug section does.
#define MAX_RATIO 1032
#define XZ_MAX_BYTES ((size_t)256 << 20)
#define XZ_USUAL_RATIO 16

/** Plain malloc: the size comes from the file, so running out is no reason to abort. */
static uint8_t *allocate_output(size_t packed_size, uint64_t size)
{
    uint8_t *output = size / MAX_RATIO <= packed_size ? malloc(size + 1) : NULL;
    if (output)
        output[size] = 0;
    return output;
}

static uint8_t *keep_if(bool succeeded, uint8_t *output)
{
    if (succeeded)
        return output;
    free(output);
    return NULL;
}

// libdeflate takes under half of zlib's time, and every cold start unpacks libc's debug file.
uint8_t *decompress_zlib(const uint8_t *packed, size_t packed_size, uint64_t size)
{
    uint8_t *output = allocate_output(packed_size, size);
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    bool succeeded = output && decompressor &&
                     libdeflate_zlib_decompress(decompressor, packed, packed_size, output, size,
                                                NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(decompressor);
    return keep_if(succeeded, output);
}

uint8_t *decompress_zstd(const uint8_t *packed, size_t packed_size, uint64_t size)
{
    uint8_t *output = allocate_output(packed_size, size);
    return keep_if(output && ZSTD_decompress(output, size, packed, packed_size) == size, output);
}

uint8_t *decompress_xz(const uint8_t *packed, size_t packed_size, size_t *size_out)
{
    size_t capacity = (packed_size + 1) * XZ_USUAL_RATIO;
    for (; capacity <= XZ_MAX_BYTES; capacity *= 2) {
        uint8_t *output = calloc(capacity + 1, 1);
        if (!output)
            return NULL;
        uint64_t memory_limit = XZ_MAX_BYTES;
        size_t consumed = 0;
        size_t size = 0;
        lzma_ret result = lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed, &consumed,
                                                    packed_size, output, &size, capacity);
        *size_out = size;
        if (result != LZMA_BUF_ERROR)
            return keep_if(result == LZMA_OK, output);
        free(output);
    }
    return NULL;
}
