#include "unwind/regs_x86_64.h"

#include <stddef.h>
#include <string.h>

enum {
    UNUSED = UNWIND_REG_COUNT
};

static void load(struct unwind_regs *regs, const uint8_t *words, const uint8_t *order, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (order[i] != UNUSED)
            memcpy(&regs->value[order[i]], words + i * sizeof(uint64_t), sizeof(uint64_t));
    }
    regs->known = UNWIND_ALL_REGS;
}

void unwind_regs_from_gregs(struct unwind_regs *regs, const void *gregs)
{
    static const uint8_t order[] = {
        UNWIND_R8,  UNWIND_R9,  UNWIND_R10, UNWIND_R11, UNWIND_R12, UNWIND_R13,
        UNWIND_R14, UNWIND_R15, UNWIND_RDI, UNWIND_RSI, UNWIND_RBP, UNWIND_RBX,
        UNWIND_RDX, UNWIND_RAX, UNWIND_RCX, UNWIND_RSP, UNWIND_RIP,
    };
    load(regs, gregs, order, sizeof(order));
}

void unwind_regs_from_ptrace(struct unwind_regs *regs, const void *user_regs)
{
    static const uint8_t order[] = {
        UNWIND_R15, UNWIND_R14, UNWIND_R13, UNWIND_R12, UNWIND_RBP, UNWIND_RBX, UNWIND_R11,
        UNWIND_R10, UNWIND_R9,  UNWIND_R8,  UNWIND_RAX, UNWIND_RCX, UNWIND_RDX, UNWIND_RSI,
        UNWIND_RDI, UNUSED,     UNWIND_RIP, UNUSED,     UNUSED,     UNWIND_RSP,
    };
    load(regs, user_regs, order, sizeof(order));
}
