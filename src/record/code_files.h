/* Every code file in use, each opened once. Set the first two fields and zero the rest. */
#pragma once

#include "record/code_file.h"
#include "record/mapped_elf.h"

struct code_files {
    bool live; // the mappings are of this machine's processes, now
    struct debug_options debug;

    VEC(struct code_file *) all;
    struct hash_index by_key;
    uint32_t last_id;
};

/** The file behind a mapping. Never NULL: see its `problem`. Borrowed until it is swept. */
struct code_file *code_files_get(struct code_files *files, const struct raw_mapping *mapping,
                                 const struct mapping_owner *owner);

struct code_file *code_files_kernel(struct code_files *files);

/** Destroys the files that are not marked `in_use`, and clears the mark of the others. */
void code_files_sweep(struct code_files *files);

void code_files_deinit(struct code_files *files);
