/* A variable as text, by its type. What is too large or too deep to read at a glance is `...`. */
#pragma once

#include "base/buffer.h"
#include "inspect/values/object.h"

#include <elfutils/libdw.h>

/** Appends the value of `variable`, which is in `object`. The text is not made printable. */
void append_variable(struct buffer *out, Dwarf_Die *variable, const struct object *object);
