/*
 * All that naming needs from one DWARF unit, in one flat block with no pointers, so that the cache
 * can store it and map it back as it is. The block is a header and the five arrays, in order.
 * Addresses are offsets from `base`. Strings are offsets into `strings`. Index 0 means none.
 */
#pragma once

#include "base/cursor.h"
#include "base/vec.h"

/** Change it with any change to the layout, or to what is compiled into it. */
#define UNIT_TABLE_VERSION 1

struct unit_header {
    uint64_t base;
    uint32_t line_count;
    uint32_t span_count;
    uint32_t scope_count;
    uint32_t function_count;
};

struct source_position {
    uint32_t file;
    uint32_t line;
    uint32_t discriminator;
};

/** Holds from `start` up to the next one's. */
struct unit_line {
    uint32_t start;
    struct source_position position;
};

/** The innermost scope from `start` up to the next one's. */
struct unit_span {
    uint32_t start;
    uint32_t scope;
};

/** A function's body, or an inlined copy of one. */
struct unit_scope {
    uint32_t parent; // less than its own index; 0 unless it is inlined
    uint32_t function;
    struct source_position call;
};

struct unit_function {
    uint32_t name; // mangled where the compiler gave that; may be empty
    uint32_t file;
    uint32_t line;
};

struct unit_table {
    struct unit_header header;
    const struct unit_line *lines;
    const struct unit_span *spans;
    const struct unit_scope *scopes;
    const struct unit_function *functions;
    const char *strings;
    size_t strings_size;
};

/** One function at an address, before demangling. The strings are never NULL. */
struct raw_frame {
    const char *name;
    const char *file;
    uint32_t line;
    uint32_t discriminator;
    const char *declaration_file;
    uint32_t declaration_line;
};

typedef VEC(struct raw_frame) raw_frame_vec;

/** Points `table` into `block`, which is aligned to 4. A malformed one gives an empty table. */
void unit_table_view(struct unit_table *table, struct bytes block);

/** Appends the frames at `address`, innermost first. A line outside any function has no name. */
void unit_table_lookup(const struct unit_table *table, uint64_t address, raw_frame_vec *frames);

/** The name of the function of a scope. */
const char *unit_table_scope_name(const struct unit_table *table, uint32_t scope);
