/*
 * All that naming needs from one DWARF unit, in one flat block with no pointers, so that the cache
 * can store it and map it back as it is. The block is a header and the arrays, in order.
 * Addresses are offsets from `base`. Strings are offsets into `strings`. Index 0 means none.
 */
#pragma once

#include "base/cursor.h"
#include "base/vec.h"

/** Change it with any change to the layout, to what is compiled into it, or to demangling. */
#define UNIT_TABLE_VERSION 2

struct unit_header {
    uint64_t base;
    uint32_t function_count;
    uint32_t scope_count;
    uint32_t row_count;
    uint32_t unused;
};

struct source_position {
    uint32_t file;
    uint32_t line;
    uint32_t discriminator;
};

/** Holds from `start` up to the next one's. */
struct unit_row {
    uint32_t start;
    uint32_t scope; // the innermost
    struct source_position position;
};

/** A search first reads these, one for each UNIT_ROWS_PER_SIGNPOST rows: they stay in the cache. */
struct unit_signpost {
    uint32_t start;
};

#define UNIT_ROWS_PER_SIGNPOST 8

/** A function's body, or an inlined copy of one. */
struct unit_scope {
    uint32_t parent; // less than its own index; 0 unless it is inlined
    uint32_t function;
    struct source_position call;
};

struct unit_function {
    uint64_t name_key; // from demangler_key()
    uint32_t name;     // mangled where the compiler gave that; may be empty
    uint32_t file;
    uint32_t line;
    uint32_t unused;
};

struct unit_table {
    struct unit_header header;
    const struct unit_function *functions;
    const struct unit_scope *scopes;
    const struct unit_row *rows;
    const struct unit_signpost *signposts;
    size_t signpost_count;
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
    uint64_t name_key; // from demangler_key()
};

typedef VEC(struct raw_frame) raw_frame_vec;

/** Points `table` into `block`, which is aligned to 8. A malformed one gives an empty table. */
void unit_table_view(struct unit_table *table, struct bytes block);

/** Appends the frames at `address`, innermost first. A line outside any function has no name. */
void unit_table_lookup(const struct unit_table *table, uint64_t address, raw_frame_vec *frames);

/** The name of the function of a scope. */
const char *unit_table_scope_name(const struct unit_table *table, uint32_t scope);
