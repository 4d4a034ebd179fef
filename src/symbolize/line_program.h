/*
 * One unit's part of .debug_line, DWARF 2 to 5. libdw's reader is not used because it merges all
 * sequences, so that those of discarded functions, which start at 0, mix with real code. It also
 * keeps every row until the file is closed.
 */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/vec.h"

struct line_sections {
    struct bytes line;
    struct bytes line_strings;
    struct bytes strings;
    struct bytes supplement_strings;
};

struct line_file {
    const char *name;
    uint64_t directory;
};

/** It borrows from the sections. */
struct line_program {
    const char *unit_directory;
    string_vec directories;
    VEC(struct line_file) files; // indexed as the unit's rows and entries index them
    struct cursor opcodes;
    const uint8_t *operand_counts;
    uint8_t instruction_size;
    int8_t line_base;
    uint8_t line_range;
    uint8_t opcode_base;
};

struct line_row {
    uint64_t address;
    uint32_t file;
    uint32_t line;
    uint32_t discriminator;
};

/** Receives one run of rows. The last row only marks where the run's code ends. */
typedef void line_sequence_visitor(void *context, const struct line_row *rows, size_t count);

/** Reads the header at `offset`. A damaged one gives a program with no rows. */
void line_program_init(struct line_program *program, const struct line_sections *sections,
                       uint64_t offset, const char *unit_directory);
void line_program_deinit(struct line_program *program);

/** Replaces `path` with that of a file, free of "." and "..". Empty if there is no such file. */
void line_program_path(const struct line_program *program, uint64_t file, struct buffer *path);

void line_program_run(const struct line_program *program, line_sequence_visitor *visit,
                      void *context);
