/* The user registers of a perf sample on x86-64. */
#pragma once

#include "base/cursor.h"
#include "unwind/regs_x86_64.h"

/** The `sample_regs_user` that selects every register that unwinding can need. */
uint64_t perf_regs_mask(void);

void perf_regs_read(struct cursor *in, struct unwind_regs *regs);

/** Whether the thread entered the kernel by a system call, and not by a fault or an interrupt. */
bool perf_regs_in_system_call(const struct unwind_regs *regs);
