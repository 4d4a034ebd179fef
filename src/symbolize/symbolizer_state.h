/* The inside of a symbolizer, shared by the files that implement it. */
#pragma once

#include "symbolize/kernel_query.h"
#include "symbolize/module_symbols.h"
#include "symbolize/text_maps.h"

struct symbolizer {
    struct elf_file *elf;              // for a module; or else
    struct perf_map perf_map;          // with a process, for JIT code; or else it is for the kernel
    struct kernel_query *kernel_query; // if set, the symbols hold only its last answer
    struct debug_search search;
    bool has_searched;
    struct elf_file *debug_file;
    bool has_loaded;
    struct module_symbols symbols;
    char *problem;

    // The last result.
    struct demangled symbol_names; // the next address is often in the same function
    raw_frame_vec raw_frames;
    VEC(struct source_frame) frames;
    string_vec folded_names;
};

/** Its symbols, which the first call loads. */
struct module_symbols *symbolizer_symbols(struct symbolizer *symbolizer);
