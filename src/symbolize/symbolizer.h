/*
 * Names the addresses of one module: an ELF file, the kernel, or a process's JIT code.
 *
 * Creating a symbolizer reads nothing. The first lookup finds the debug file and sorts the symbols;
 * DWARF is compiled one unit at a time into flat tables, which are kept on disk by build ID. A
 * lookup never guesses: an address outside every symbol's size has no name.
 *
 * One thread at a time may use a symbolizer.
 */
#pragma once

#include "binary/debug_search.h"
#include "binary/elf_file.h"

#include <sys/types.h>

struct symbolizer;

/** One function at an address. Strings are never NULL; unknown is "" or 0. */
struct source_frame {
    const char *name;         // demangled, with parameters, without .cold and the like; never ""
    const char *linkage_name; // as the linker knows it, also without such suffixes
    const char *file;         // where execution is: in an outer frame, the place of the call
    uint32_t line;
    uint32_t discriminator;
    const char *declaration_file;
    uint32_t declaration_line;
};

/** The arrays are borrowed until the next call on the symbolizer; strings last as long as it. */
struct symbolized {
    const struct source_frame *frames; // innermost first; all but the last are inlined
    size_t frame_count;                // at least 1
    const char *symbol;                // the covering symbol as written (`f.cold`), or ""
    const char *clone_suffix;          // the `.cold` of `f.cold`, or ""
    struct elf_addr symbol_start;
    uint64_t symbol_size;
    /** Other functions that the linker folded onto the same code, demangled. */
    const char *const *folded_names;
    size_t folded_count;
};

/** The best source of names that a module has. */
enum symbol_quality {
    SYMBOLS_NONE,
    SYMBOLS_EXPORTED, // .dynsym alone
    SYMBOLS_NAMES,    // every function, but no lines
    SYMBOLS_LINES,
};

/** `elf` is borrowed. `search` is copied, and may be NULL for the defaults. */
struct symbolizer *symbolizer_create(struct elf_file *elf, const struct debug_search *search);
/** For the running kernel. Its addresses are runtime addresses. */
struct symbolizer *symbolizer_create_kernel(void);

struct jit_process {
    pid_t pid;         // what the process calls itself
    uid_t owner;       // its map must belong to this user or to root
    time_t start_time; // an older map was left by another process with that ID; 0 if unknown
};

/**
 * For JIT code, from /tmp/perf-PID.map under `root_fd` (borrowed; or NO_TARGET_ROOT). Its
 * addresses are runtime addresses. Some runtimes write it only as they exit.
 */
struct symbolizer *symbolizer_create_jit(int root_fd, struct jit_process process);
void symbolizer_destroy(struct symbolizer *symbolizer);
DEFINE_CLEANUP(symbolizer_destroy, struct symbolizer *)

/** Catches up with a JIT compiler's map, which the first lookup reads. Does nothing for others. */
void symbolizer_refresh(struct symbolizer *symbolizer);

/** False if nothing names `address`. For a return address, pass the byte before it. */
bool symbolizer_lookup(struct symbolizer *symbolizer, struct elf_addr address,
                       struct symbolized *result_out);

enum symbol_quality symbolizer_quality(struct symbolizer *symbolizer);
/** What has kept names from being complete so far (a missing .dwo file, say), or NULL. */
const char *symbolizer_problem(const struct symbolizer *symbolizer);
/** The ELF file that it names; NULL for the kernel and for JIT code. */
struct elf_file *symbolizer_elf(const struct symbolizer *symbolizer);
/** The separate debug file, which may hold .debug_frame; NULL if there is none. Borrowed. */
struct elf_file *symbolizer_debug_file(struct symbolizer *symbolizer);

/** Valid only during the callback. */
struct function_match {
    const char *name;   // demangled
    const char *symbol; // as written
    struct elf_addr start;
    uint64_t size;
    bool is_fragment; // a .cold or .part piece: reaching it is not a new call
    bool is_indirect; // an IFUNC: the code is a resolver, not the function
};

typedef void function_visitor(void *context, const struct function_match *match);

/**
 * Visits, once per address, the functions whose symbol or demangled name (with or without
 * parameters) matches the glob `pattern`. Clones match as their origin. Returns how many.
 */
size_t symbolizer_find_functions(struct symbolizer *symbolizer, const char *pattern,
                                 function_visitor *visit, void *context);

/** How many inlined copies of functions matching `pattern` exist. Slow: reads all the DWARF. */
size_t symbolizer_count_inlined(struct symbolizer *symbolizer, const char *pattern);
