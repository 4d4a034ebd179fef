/* A stopped process for the readers of variables. Most of its memory can be read. */
#pragma once

#include "inspect/values.h"

#include <stdlib.h>
#include <string.h>
#include <sys/user.h>

static inline size_t read_made_up(void *context, uint64_t address, void *bytes, size_t size)
{
    (void)context;
    if (address % 7 == 0)
        return 0;
    for (size_t at = 0; at < size; at++)
        ((uint8_t *)bytes)[at] = (uint8_t)((address + at) * 37 % 251);
    return size;
}

static const struct target_memory made_up_memory = {read_made_up, NULL};

static inline struct value_frame made_up_frame(uint64_t address)
{
    static const struct user_fpregs_struct float_regs = {.xmm_space = {1, 0x3ff80000, 3}};
    struct value_frame frame = {.address = {address}, .cfa = 0x7016, .float_regs = &float_regs};
    for (enum unwind_reg reg = UNWIND_RDX; reg < UNWIND_REG_PC; reg++)
        unwind_regs_set(&frame.regs, reg, 0x7000 + reg);
    unwind_regs_set(&frame.regs, UNWIND_REG_PC, address);
    return frame;
}

/** Reads both to their ends, for the sanitizer to see. */
static inline void use_texts(void *context, const char *first, const char *second)
{
    (void)context;
    if (strlen(first) + strlen(second) == SIZE_MAX)
        abort();
}
