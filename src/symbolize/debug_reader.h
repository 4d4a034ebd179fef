/*
 * The DWARF of one module, unit by unit, wherever it lives: in one file, partly in a dwz
 * supplement, or split into .dwo files or a .dwp. For one thread at a time.
 */
#pragma once

#include "binary/debug_search.h"
#include "symbolize/dwarf_view.h"
#include "symbolize/line_program.h"

struct debug_reader;

/** All borrowed for as long as a reader lives. */
struct debug_source {
    struct elf_file *binary;
    struct elf_file *dwarf; // the file with .debug_info: `binary`, or its debug file
    const struct debug_search *search;
};

struct address_range {
    uint64_t start;
    uint64_t end;
};

typedef VEC(struct address_range) range_vec;

struct unit_range {
    uint64_t start;
    uint64_t end;
    uint64_t unit; // the offset of its first entry
};

typedef VEC(struct unit_range) unit_range_vec;

struct debug_unit {
    struct debug_reader *reader;
    Dwarf_Die root;      // its children are the unit's contents
    Dwarf_Die skeleton;  // the unit in the linked file; the same as `root` unless it is split
    bool is_whole;       // false if a file that it needs is missing
    uint64_t split_base; // libdw reads a split unit's lists as if based at 0: add this to those
    struct dwarf_view split;
    struct elf_file *split_file;
};

/** Decompresses the sections. Without `with_variables`, it leaves location lists out. */
struct debug_reader *debug_reader_create(const struct debug_source *source, bool with_variables);
void debug_reader_destroy(struct debug_reader *reader);

/** The first thing found missing or unreadable, or NULL. */
const char *debug_reader_problem(const struct debug_reader *reader);

/** Whether `address` is in the module's code. Entries of discarded functions point elsewhere. */
bool debug_reader_is_code(const struct debug_reader *reader, uint64_t address);
uint64_t debug_reader_code_start(const struct debug_reader *reader);

/** Fills `ranges` with the code of every unit, sorted and without overlaps. */
void debug_reader_list_units(struct debug_reader *reader, unit_range_vec *ranges);

/** The range that holds `address`, or NULL. */
const struct unit_range *unit_ranges_find(const unit_range_vec *ranges, uint64_t address);

/** `unit` needs debug_unit_deinit() whatever the result, before the reader is destroyed. */
bool debug_unit_init(struct debug_unit *unit, struct debug_reader *reader, uint64_t offset);
void debug_unit_deinit(struct debug_unit *unit);

/** Replaces `ranges` with the code of `die`. False if it claims none, live or discarded. */
bool debug_unit_code_of(const struct debug_unit *unit, Dwarf_Die *die, range_vec *ranges);

/** Reads the line table that file numbers in `owner` refer to: this unit, or one it refers to. */
void debug_unit_line_program(const struct debug_unit *unit, Dwarf_CU *owner,
                             struct line_program *program);
