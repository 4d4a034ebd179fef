/* The unwind table of an ELF file. */
#pragma once

#include "binary/elf_file.h"
#include "unwind/table.h"

/** Release it with free(). It borrows both files; `debug_file` may be NULL. */
struct unwind_table *elf_unwind_table_create(struct elf_file *elf, struct elf_file *debug_file);
