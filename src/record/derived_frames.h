/* Unwind entries for code that was built without any, as musl is, made by analysing the code. */
#pragma once

#include "base/buffer.h"
#include "binary/elf_file.h"
#include "unwind/table.h"

/** Whether `elf` is likely to hold compiled code that `sections` do not describe. Quick. */
bool derived_frames_are_needed(struct elf_file *elf, const struct unwind_sections *sections);

/**
 * Appends entries to a .debug_frame section, for the code in `elf` that `table` does not cover.
 * Stretches of it longer than `longest_gap` are left alone.
 */
void derived_frames_append(struct buffer *section, struct elf_file *elf,
                           const struct unwind_table *table, uint64_t longest_gap);
