#include "fuzz.h"
#include "unwind/expression.h"
#include "unwind_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct unwind_bytes code = {data, size};
    struct fuzz_thread thread;
    fuzz_thread_init(&thread);
    const uint64_t cfa = FUZZ_STACK_START;
    uint64_t result;
    cfi_evaluate(cfi_reader_at(&code, 0), &thread.regs, &thread.memory, NULL, &result);
    cfi_evaluate(cfi_reader_at(&code, 0), &thread.regs, &thread.memory, &cfa, &result);
    return 0;
}
