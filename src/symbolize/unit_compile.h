/* Turns a DWARF unit into the block that symbolize/unit_table.h describes. */
#pragma once

#include "symbolize/debug_reader.h"

/** Appends the block to `block`. What is damaged in the unit is left out. */
void unit_compile(struct debug_unit *unit, struct buffer *block);
