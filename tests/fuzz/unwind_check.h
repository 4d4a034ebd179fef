/** What must hold of an unwind table, however damaged its sections are. */
#pragma once

#include <stdlib.h>

#include "unwind/walk.h"

enum {
    FUZZ_CODE_START = 0x1000,
    FUZZ_CODE_END = 0x1400,
    FUZZ_STACK_START = 0x8000,
    FUZZ_STACK_WORDS = 64,
};

static inline void require(bool condition)
{
    if (!condition)
        abort();
}

/** Registers that point into a stack of return addresses and frame pointers. */
struct fuzz_thread {
    uint64_t stack[FUZZ_STACK_WORDS];
    struct unwind_memory memory;
    struct unwind_regs regs;
};

static inline void fuzz_thread_init(struct fuzz_thread *thread)
{
    for (uint64_t i = 0; i < FUZZ_STACK_WORDS; i++)
        thread->stack[i] = i % 3 == 2 ? FUZZ_STACK_START + 8 * (i + 3) : FUZZ_CODE_START + 11 * i;
    thread->memory = (struct unwind_memory){
        .stack = {(const uint8_t *)thread->stack, sizeof(thread->stack), FUZZ_STACK_START}};
    thread->regs.known = 0;
    for (enum unwind_reg reg = 0; reg < UNWIND_REG_COUNT; reg++)
        unwind_regs_set(&thread->regs, reg, FUZZ_STACK_START + (reg == UNWIND_REG_SP ? 0 : 16));
}

/** The kernel's store of rules relies on this: it has room for one row for each byte of code. */
static inline void check_row_order(void *context, uint64_t address, struct unwind_rule rule)
{
    uint64_t *lowest = context;
    require(address >= *lowest && address < FUZZ_CODE_END);
    require(*lowest != FUZZ_CODE_START || address == FUZZ_CODE_START);
    require(rule.kind <= UNWIND_RULE_STACK_SWITCH);
    *lowest = address + 1;
}

static inline bool find_only_module(void *table, uint64_t address, struct unwind_module *module)
{
    *module = (struct unwind_module){FUZZ_CODE_START, FUZZ_CODE_END, 0, table};
    return address >= FUZZ_CODE_START && address < FUZZ_CODE_END;
}

static inline void check_sections(const struct unwind_sections *sections)
{
    size_t length = unwind_index_length(sections);
    struct unwind_index_entry *index = length ? calloc(length, sizeof(*index)) : NULL;
    struct unwind_table table;
    unwind_table_init(&table, sections, index, length);
    uint64_t lowest = FUZZ_CODE_START;
    unwind_table_rows(&table, FUZZ_CODE_START, FUZZ_CODE_END, check_row_order, &lowest);

    const struct unwind_space space = {find_only_module, &table};
    struct fuzz_thread thread;
    fuzz_thread_init(&thread);
    for (uint64_t pc = FUZZ_CODE_START; pc < FUZZ_CODE_END; pc += 61) {
        uint64_t addresses[8];
        thread.regs.value[UNWIND_REG_PC] = pc;
        thread.regs.known ^= 1U << UNWIND_REG_FP; // takes turns between the two kinds of step
        struct unwind_result result =
            unwind_walk(&space, &thread.memory, &thread.regs, addresses, 8);
        require(result.depth >= 1 && result.depth <= 8 && result.stop != UNWIND_CONTINUE);
    }
    free(index);
}
