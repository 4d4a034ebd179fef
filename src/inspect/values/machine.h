/* What reading variables needs to know of the processor. */
#pragma once

#include "inspect/values/object.h"

/** The contents of the register that DWARF calls `number`; a missing piece if it is not known. */
struct piece machine_register(const struct value_frame *frame, uint64_t number);

/**
 * Whether register `number`, which a function names as its frame base, is that at this instruction.
 * Clang names one register for the whole function, prologue and epilogue included.
 */
bool machine_holds_frame_base(const struct value_frame *frame, const struct target_memory *memory,
                              uint64_t number);
