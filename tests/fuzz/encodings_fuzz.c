/** Compression, UTF-16, and telling the formats apart. */
#include "formats.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    profile_destroy(fuzz_reader(NULL, data, size));
    return 0;
}
