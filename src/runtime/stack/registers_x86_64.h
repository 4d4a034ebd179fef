/* Takes the registers that a walk starts from. */
#pragma once

#include "unwind/regs_x86_64.h"

/** Those of the calling function, which must not return before the walk ends. */
__attribute__((always_inline)) static inline void registers_take(struct unwind_regs *regs)
{
    __asm__ volatile("mov %%rbx, 8*%c[rbx](%[value])\n"
                     "mov %%rbp, 8*%c[rbp](%[value])\n"
                     "mov %%rsp, 8*%c[rsp](%[value])\n"
                     "mov %%r12, 8*%c[r12](%[value])\n"
                     "mov %%r13, 8*%c[r12]+8(%[value])\n"
                     "mov %%r14, 8*%c[r12]+16(%[value])\n"
                     "mov %%r15, 8*%c[r12]+24(%[value])\n"
                     "lea 0(%%rip), %%rax\n"
                     "mov %%rax, 8*%c[rip](%[value])\n"
                     :
                     : [value] "D"(regs->value), [rbx] "i"(UNWIND_RBX), [rbp] "i"(UNWIND_RBP),
                       [rsp] "i"(UNWIND_RSP), [r12] "i"(UNWIND_R12), [rip] "i"(UNWIND_RIP)
                     : "rax", "memory");
    regs->known = UNWIND_CALLEE_SAVED_REGS | 1U << UNWIND_RSP | 1U << UNWIND_RIP;
}
