/* Symbol tables that come as text: the kernel's kallsyms, and the perf maps of JIT compilers. */
#pragma once

#include "symbolize/symbolizer.h"
#include "symbolize/symtab.h"

/** Where a JIT compiler's map is, and how much of it has been read. */
struct perf_map {
    int root_fd;
    struct jit_process process;
    size_t bytes_read;
    uint64_t tail_hash; // of the last of those bytes
};

/** Reads /proc/kallsyms and finishes the table. */
MUST_USE struct error *symtab_load_kernel(struct symtab *symtab);

/** Adds what the map has gained, and finishes the table. A map that is not there is no error. */
MUST_USE struct error *symtab_load_perf_map(struct symtab *symtab, struct perf_map *map);

/**
 * These add what the complete lines of `text` describe, skip those that make no sense, and return
 * how many bytes the complete lines took. The table needs finishing after.
 */
size_t symtab_add_kallsyms(struct symtab *symtab, const char *text, size_t size);
size_t symtab_add_perf_map(struct symtab *symtab, const char *text, size_t size);
