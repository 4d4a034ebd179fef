#include "capture/perf/regs_x86_64.h"

#include <asm/perf_regs.h>

#include "base/macros.h"

/** In the order of perf's numbers, which is their order in a sample. */
static const struct {
    enum perf_event_x86_regs perf;
    enum unwind_reg unwind;
} sampled[] = {
    {PERF_REG_X86_AX, UNWIND_RAX},  {PERF_REG_X86_BX, UNWIND_RBX},  {PERF_REG_X86_CX, UNWIND_RCX},
    {PERF_REG_X86_DX, UNWIND_RDX},  {PERF_REG_X86_SI, UNWIND_RSI},  {PERF_REG_X86_DI, UNWIND_RDI},
    {PERF_REG_X86_BP, UNWIND_RBP},  {PERF_REG_X86_SP, UNWIND_RSP},  {PERF_REG_X86_IP, UNWIND_RIP},
    {PERF_REG_X86_R8, UNWIND_R8},   {PERF_REG_X86_R9, UNWIND_R9},   {PERF_REG_X86_R10, UNWIND_R10},
    {PERF_REG_X86_R11, UNWIND_R11}, {PERF_REG_X86_R12, UNWIND_R12}, {PERF_REG_X86_R13, UNWIND_R13},
    {PERF_REG_X86_R14, UNWIND_R14}, {PERF_REG_X86_R15, UNWIND_R15},
};

uint64_t perf_regs_mask(void)
{
    uint64_t mask = 0;
    for (size_t i = 0; i < ARRAY_SIZE(sampled); i++)
        mask |= (uint64_t)1 << sampled[i].perf;
    return mask;
}

void perf_regs_read(struct cursor *in, struct unwind_regs *regs)
{
    for (size_t i = 0; i < ARRAY_SIZE(sampled); i++)
        unwind_regs_set(regs, sampled[i].unwind, cursor_u64(in));
}

bool perf_regs_in_system_call(const struct unwind_regs *regs)
{
    // The `syscall` instruction leaves its return address in RCX.
    return regs->value[UNWIND_RCX] == regs->value[UNWIND_RIP];
}
