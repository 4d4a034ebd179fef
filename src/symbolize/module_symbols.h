/* Every source of names that one ELF file has, gathered from it and its debug files. */
#pragma once

#include "symbolize/demangle.h"
#include "symbolize/go_table.h"
#include "symbolize/line_index.h"
#include "symbolize/symbolizer.h"
#include "symbolize/symtab.h"

/** Starts zeroed. The symbolizers of the kernel and of JIT code use `functions` alone. */
struct module_symbols {
    enum symbol_quality quality;
    struct symtab functions;
    struct symtab stubs;
    struct line_index *lines; // NULL without DWARF
    struct block_cache *cache;
    struct demangler demangler;
    bool has_go_table;
    struct go_table go;
    struct elf_file *embedded; // MiniDebugInfo
};

/** `debug_file` may be NULL. All is borrowed until module_symbols_deinit(). */
void module_symbols_load(struct module_symbols *symbols, struct elf_file *elf,
                         struct elf_file *debug_file, const struct debug_search *search);
void module_symbols_deinit(struct module_symbols *symbols);
