/* The input is loaded at FUZZ_SECTION_START, and stands for each section in turn. */
#include "fuzz.h"
#include "unwind_check.h"

enum {
    FUZZ_SECTION_START = 0x2000
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct unwind_bytes bytes = {data, size, FUZZ_SECTION_START};
    const struct unwind_bytes code = {data, size, FUZZ_CODE_START};
    check_sections(&(struct unwind_sections){.eh_frame_hdr = bytes, .eh_frame = bytes});
    check_sections(&(struct unwind_sections){
        .debug_frame = bytes, .code = code, .entry = FUZZ_CODE_START + size % 256});
    return 0;
}
