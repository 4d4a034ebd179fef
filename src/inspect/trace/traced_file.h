/* An ELF file that a traced process has mapped, and the uprobes that the patterns call for in it.
 */
#pragma once

#include "inspect/trace/catalog.h"
#include "inspect/values.h"

typedef VEC(struct uprobe) uprobe_vec;

struct traced_file {
    dev_t device;
    uint64_t inode;
    int fd;               // -1 if it has no uprobes
    struct elf_file *elf; // NULL if it could not be read
    struct symbolizer *symbolizer;
    struct value_reader *values;
    bool unwinds_stacks; // no process that maps it may have return probes
    uprobe_vec uprobes;
    uprobe_vec return_probes;
};

struct traced_file_options {
    struct catalog *catalog;
    struct debug_options debug;
    bool holds_at_loads; // stop a process when it has loaded libraries
};

/** Finds the file's probes and adds them to the catalog. `tid` is a thread that has it mapped. */
struct traced_file *traced_file_create(const struct traced_file_options *options, pid_t tid,
                                       const struct raw_mapping *mapping);
void traced_file_destroy(struct traced_file *file);

/** How many copies of functions that match were inlined. 0 for the system's own libraries. */
size_t traced_file_count_inlined(const struct traced_file *file, const char *pattern);
