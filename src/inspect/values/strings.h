/* Text in the target, quoted as in C: arrays, pointers, and the string types of its libraries. */
#pragma once

#include "inspect/values/object.h"
#include "symbolize/scope_names.h"

/** One byte between single quotes. */
void append_quoted_character(struct buffer *out, uint8_t character);

/** The text at `offset` in `object`, up to its first NUL or `limit` bytes. */
void append_c_string(struct buffer *out, const struct object *object, uint64_t offset,
                     uint64_t limit);

/** False, with nothing appended, unless `type` is std::string or one of its like. */
bool append_library_string(struct buffer *out, Dwarf_Die *type, const struct object *object,
                           uint64_t offset);
