/* The unwind table of an ELF file. */
#pragma once

#include "binary/elf_file.h"
#include "unwind/table.h"

/** Release it with free(). It borrows both files; `debug_file` may be NULL. */
struct unwind_table *elf_unwind_table_create(struct elf_file *elf, struct elf_file *debug_file);

/**
 * A new table that adds, to those of `table`, rules for the assembly that lacks them, as GMP's
 * does. NULL unless `address` seems to lie in such code. Slow: it is for when a walk has failed.
 */
struct unwind_table *elf_unwind_table_cover_assembly(struct elf_file *elf,
                                                     const struct unwind_table *table,
                                                     uint64_t address);
