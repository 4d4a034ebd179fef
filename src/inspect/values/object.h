/* Where the bytes of one variable are. Optimized code may scatter them, or keep only some. */
#pragma once

#include "inspect/values.h"

enum {
    OBJECT_MAX_PIECES = 32,
    PIECE_MAX_BYTES = 16
};

enum piece_kind {
    PIECE_MISSING,
    PIECE_IN_MEMORY,   // at `address`
    PIECE_IN_BYTES,    // copied from a register, or computed
    PIECE_IN_CONSTANT, // in the DWARF, at `constant`
};

struct piece {
    enum piece_kind kind;
    uint64_t size;
    uint64_t address;
    const uint8_t *constant;
    uint8_t bytes[PIECE_MAX_BYTES];
};

/** With no pieces, all of it is optimized out. */
struct object {
    const struct target_memory *memory;
    struct piece pieces[OBJECT_MAX_PIECES];
    size_t piece_count;
};

struct object object_at(const struct target_memory *memory, uint64_t address);

/** A piece that holds `value`, in 8 bytes. */
struct piece piece_of_word(uint64_t value);

/** Returns NULL, or what to show instead: VALUE_OPTIMIZED_OUT or VALUE_UNREADABLE. */
const char *object_read(const struct object *object, uint64_t offset, void *bytes, size_t size);

/** Whether the compiler kept none of it. */
bool object_is_missing(const struct object *object);
