/*
 * Rules for code that has none: assembly, stubs, trampolines and JIT code. Each guess is checked
 * against the instructions where those are at hand, since no caller is better than a wrong one.
 */
#pragma once

#include "unwind/walk.h"

/**
 * The frame pointer of a function that keeps one, when that register is not known, as for a blocked
 * thread. `start` is the function's runtime address, and `saved_size` the bytes of its frame that
 * hold the return address and saved registers. False if no slot is believable.
 */
bool unwind_guess_frame_pointer(const struct unwind_space *space,
                                const struct unwind_memory *memory,
                                const struct unwind_module *module, const struct unwind_regs *regs,
                                uint64_t start, uint64_t saved_size, uint64_t *fp);

/**
 * The likeliest rule for a frame in `module` that no entry covers; UNWIND_RULE_UNCOVERED if nothing
 * is believable. Sets `is_entry` as struct unwind_frame_facts describes.
 */
struct unwind_rule unwind_guess(const struct unwind_space *space,
                                const struct unwind_memory *memory,
                                const struct unwind_module *module,
                                const struct unwind_cursor *cursor, bool *is_entry);

/** Whether `address` ends a call that no entry covers, which a walk leaves by the frame pointer. */
bool unwind_guess_is_chained_call(struct unwind_module module, uint64_t address);
