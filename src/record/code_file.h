/*
 * The code that processes have mapped: ELF files, the vDSO, JIT code and the kernel.
 *
 * A file is opened as soon as it is mapped, while it can still be reached, and checked against the
 * build ID or inode of the mapping. All processes that map it share one entry. Its unwind table
 * and its symbolizer are made when first asked for.
 */
#pragma once

#include "capture/event.h"
#include "profile/profile.h"
#include "symbolize/symbolizer.h"
#include "unwind/table.h"

/** Read the fields directly. They do not change, except those of the recorder. */
struct code_file {
    uint32_t id; // never reused; not 0
    enum module_kind kind;
    char *path;           // as the process knows it, without " (deleted)"
    struct elf_file *elf; // NULL for JIT code, the kernel, and a file that could not be had
    char *problem;        // why it could not be had, or NULL
    pid_t jit_pid;        // whose JIT code it is

    // For the recorder.
    module_id module; // in the present profile; 0 until it is sampled
    u32_vec unnamed;  // its new locations
    bool in_use;

    // Private.
    char *key;
    struct debug_search search;
    struct jit_process jit;
    struct symbolizer *symbolizer;
    struct unwind_table *table;
    bool covers_assembly;
};

/** NULL without an ELF file. Borrowed until the next walk of a stack. */
const struct unwind_table *code_file_table(struct code_file *file);

/** Tells that a walk got no farther than this ELF address. Returns whether the table is better now.
 */
bool code_file_improve_table(struct code_file *file, uint64_t address);

/** NULL for a file that could not be had. Borrowed for as long as the file lives. */
struct symbolizer *code_file_symbolizer(struct code_file *file);

/** Names its `unnamed` locations. Those of JIT code stay listed while its map lacks them. */
void code_file_name_locations(struct code_file *file, struct profile *profile);

/** A mapping's runtime addresses minus the file's own. Without the ELF file, those are offsets. */
uint64_t code_file_bias(const struct code_file *file, const struct raw_mapping *mapping);

void code_file_destroy(struct code_file *file);
