/* Where a variable is at one instruction: location lists, frame bases and entry values. */
#pragma once

#include "inspect/values/object.h"
#include "inspect/values/scopes.h"

/** `function` is the one whose code `frame` is running. */
struct object variable_locate(Dwarf_Die *variable, const struct dwarf_function *function,
                              const struct value_frame *frame, const struct target_memory *memory);
