/*
 * Go's own table of functions, lines and inlined calls ("pclntab"), which stripping leaves in place
 * because the runtime needs it. Reads the layouts of Go 1.18 and later, for 64-bit programs.
 */
#pragma once

#include "binary/elf_file.h"
#include "symbolize/unit_table.h"

/** A view into the file; needs no clean-up. The fields are private. */
struct go_table {
    bool is_since_1_20;
    uint8_t instruction_size;
    uint64_t text_start;
    size_t function_count;
    struct bytes names;
    struct bytes unit_files;
    struct bytes file_names;
    struct bytes value_tables;
    struct bytes functions;
    struct bytes function_data; // holds the inline trees; empty if it was not found
};

struct go_function {
    const char *name;
    uint64_t start;
    uint64_t size;
};

bool go_table_init(struct go_table *table, struct elf_file *elf);
/** From the table's bytes alone, which do not lead to the inline trees. */
bool go_table_view(struct go_table *table, struct bytes bytes);

/** The function at `index`, from 0 to `function_count` - 1. */
struct go_function go_table_function(const struct go_table *table, size_t index);

/** Appends the frames at `address`, innermost first. False if no Go function is there. */
bool go_table_lookup(const struct go_table *table, uint64_t address, raw_frame_vec *frames,
                     struct go_function *function_out);
