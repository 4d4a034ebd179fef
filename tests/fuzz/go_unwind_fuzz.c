#include "fuzz.h"
#include "unwind_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_sections(
        &(struct unwind_sections){.gopclntab = {data, size}, .text_address = FUZZ_CODE_START});
    return 0;
}
