/* The input is loaded at FUZZ_SECTION_START, and stands for each section in turn. */
#include "fuzz.h"
#include "unwind/guess_x86_64.h"
#include "unwind_check.h"

enum {
    FUZZ_SECTION_START = 0x2000
};

/** What is read from the instructions alone: a prologue at the start, and calls. */
static void check_guesses(struct unwind_bytes code)
{
    struct unwind_table table;
    unwind_table_init(&table, &(struct unwind_sections){.code = code}, NULL, 0);
    const struct unwind_space space = {find_only_module, &table};
    const struct unwind_module module = {FUZZ_CODE_START, FUZZ_CODE_END, 0, &table};
    struct fuzz_thread thread;
    fuzz_thread_init(&thread);
    uint64_t pc = FUZZ_CODE_START + code.size, fp = 0;
    thread.regs.value[UNWIND_REG_PC] = pc;
    unwind_guess_frame_pointer(&space, &thread.memory, &module, &thread.regs, FUZZ_CODE_START,
                               2 * sizeof(uint64_t), &fp);
    unwind_guess_is_chained_call(module, pc - 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct unwind_bytes bytes = {data, size, FUZZ_SECTION_START};
    const struct unwind_bytes code = {data, size, FUZZ_CODE_START};
    check_sections(&(struct unwind_sections){.eh_frame_hdr = bytes, .eh_frame = bytes});
    check_sections(&(struct unwind_sections){
        .debug_frame = bytes, .code = code, .entry = FUZZ_CODE_START + size % 256});
    check_guesses(code);
    return 0;
}
