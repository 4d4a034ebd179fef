/* The general registers of x86-64, numbered as in DWARF (System V psABI, "DWARF Definition"). */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum unwind_reg {
    UNWIND_RAX,
    UNWIND_RDX,
    UNWIND_RCX,
    UNWIND_RBX,
    UNWIND_RSI,
    UNWIND_RDI,
    UNWIND_RBP,
    UNWIND_RSP,
    UNWIND_R8,
    UNWIND_R9,
    UNWIND_R10,
    UNWIND_R11,
    UNWIND_R12,
    UNWIND_R13,
    UNWIND_R14,
    UNWIND_R15,
    UNWIND_RIP,
    UNWIND_REG_COUNT,

    UNWIND_REG_FP = UNWIND_RBP,
    UNWIND_REG_SP = UNWIND_RSP,
    UNWIND_REG_PC = UNWIND_RIP,
};

enum {
    UNWIND_ALL_REGS = (1 << UNWIND_REG_COUNT) - 1,
    UNWIND_CALLEE_SAVED_REGS = 1 << UNWIND_RBX | 1 << UNWIND_RBP | 1 << UNWIND_R12 |
                               1 << UNWIND_R13 | 1 << UNWIND_R14 | 1 << UNWIND_R15,
};

struct unwind_regs {
    uint64_t value[UNWIND_REG_COUNT];
    uint32_t known; /* bit N: value[N] holds. A walk needs at least PC and SP. */
};

static inline bool unwind_regs_has(const struct unwind_regs *regs, uint64_t reg)
{
    return reg < UNWIND_REG_COUNT && (regs->known >> reg & 1);
}

static inline void unwind_regs_set(struct unwind_regs *regs, enum unwind_reg reg, uint64_t value)
{
    regs->value[reg] = value;
    regs->known |= 1U << reg;
}

/** Fills `regs` from the `uc_mcontext.gregs` of a signal's ucontext_t. */
void unwind_regs_from_gregs(struct unwind_regs *regs, const void *gregs);

/** Fills `regs` from ptrace's `struct user_regs_struct`, or the kernel's `struct pt_regs`. */
void unwind_regs_from_ptrace(struct unwind_regs *regs, const void *user_regs);
