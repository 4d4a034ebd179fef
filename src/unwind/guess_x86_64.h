/*
 * Rules for code that has none: assembly, stubs, trampolines and JIT code. Each guess is checked
 * against the instructions where those are at hand, since no caller is better than a wrong one.
 */
#pragma once

#include "unwind/walk.h"

/**
 * The likeliest rule for a frame in `module` that no entry covers; UNWIND_RULE_UNCOVERED if nothing
 * is believable. Sets `is_entry` as struct unwind_frame_facts describes.
 */
struct unwind_rule unwind_guess(const struct unwind_space *space,
                                const struct unwind_memory *memory,
                                const struct unwind_module *module,
                                const struct unwind_cursor *cursor, bool *is_entry);
