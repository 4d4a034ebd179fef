/* The DWARF expressions that call frame information may hold (DWARF 5, 2.5 and 6.4.2). */
#pragma once

#include "unwind/memory.h"
#include "unwind/reader.h"
#include "unwind/regs_x86_64.h"

/** Evaluates `code`, with `*cfa` pushed first unless NULL. UNWIND_CONTINUE means success. */
enum unwind_stop cfi_evaluate(struct cfi_reader code, const struct unwind_regs *regs,
                              const struct unwind_memory *memory, const uint64_t *cfa,
                              uint64_t *result);
