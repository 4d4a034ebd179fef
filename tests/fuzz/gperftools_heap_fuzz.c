#include "formats.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    profile_destroy(fuzz_reader("gperftools-heap", data, size));
    return 0;
}
