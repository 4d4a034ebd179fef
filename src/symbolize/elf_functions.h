/* Fills a symbol table from ELF files. The names borrow from those files. */
#pragma once

#include "binary/elf_file.h"
#include "symbolize/symtab.h"

/** Adds the functions in `elf`'s table of `type`, SHT_SYMTAB or SHT_DYNSYM. Returns how many. */
size_t symtab_add_elf_functions(struct symtab *symtab, const struct elf_file *elf, uint32_t type);

bool section_holds_stubs(const struct elf_section_header *section);

/** Adds `name@plt` for each stub in `elf`. `functions`, a finished table, names its own IFUNCs. */
void symtab_add_plt_stubs(struct symtab *stubs, const struct elf_file *elf,
                          const struct symtab *functions);

/**
 * The vDSO exports jumps to functions that have no symbol. This names the first byte of each, from
 * where unwind entries tell the rest. The table needs finishing after.
 */
void symtab_add_jump_targets(struct symtab *symtab, const struct elf_file *elf);
