/* Numbers, characters, booleans and enumerators as text. */
#pragma once

#include "base/buffer.h"

#include <elfutils/libdw.h>
#include <stdbool.h>

enum {
    SCALAR_MAX_BYTES = 16
};

struct scalar {
    unsigned __int128 bits;
    unsigned bit_count; // 1 to 128
};

/** `type` is a base type or an enumeration. */
void append_scalar(struct buffer *out, Dwarf_Die *type, struct scalar value);

/** Whether an array of `type` is text. */
bool type_is_character(Dwarf_Die *type);
