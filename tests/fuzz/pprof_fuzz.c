#include "formats.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_writers(fuzz_reader("pprof", data, size));
    return 0;
}
