#include "formats.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_file_reader("perf.data", NULL, data, size);
    return 0;
}
