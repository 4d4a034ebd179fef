/* Finds the function, the inlined calls and the blocks that hold an address. */
#pragma once

#include "inspect/values.h"
#include "symbolize/debug_reader.h"

typedef VEC(Dwarf_Die) die_vec;

/** A function that has code. Borrowed from its reader. */
struct dwarf_function {
    const struct debug_unit *unit;
    Dwarf_Die die;
    uint64_t entry;
    uint64_t body; // where the code after its prologue starts
};

/** NULL if DWARF describes no function at `address`. */
const struct dwarf_function *value_reader_function_at(struct value_reader *reader,
                                                      uint64_t address);

/** Whether a symbol called `name` starts at `address`. */
bool value_reader_has_symbol(struct value_reader *reader, const char *name, uint64_t address);

/**
 * Fills `scopes` with the function or inlined call that symbolizer_lookup() lists at
 * `inline_depth`, then the blocks inside it that hold `address`, outermost first.
 */
bool dwarf_function_scopes(const struct dwarf_function *function, uint64_t address,
                           size_t inline_depth, die_vec *scopes);

/** Whether `address` is in the function's code. */
bool dwarf_function_covers(const struct dwarf_function *function, uint64_t address);
