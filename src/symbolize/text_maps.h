/* Symbol tables that come as text: the kernel's kallsyms, and the perf maps of JIT compilers. */
#pragma once

#include "symbolize/symtab.h"

/**
 * These add what the complete lines of `text` describe, skip those that make no sense, and return
 * how many bytes the complete lines took. The table needs finishing after.
 */
size_t symtab_add_kallsyms(struct symtab *symtab, const char *text, size_t size);
size_t symtab_add_perf_map(struct symtab *symtab, const char *text, size_t size);
