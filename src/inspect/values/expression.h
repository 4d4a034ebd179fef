/* Runs DWARF expressions (DWARF 5, 2.5 and 2.6). Whatever cannot be computed is left missing. */
#pragma once

#include "inspect/values/object.h"

#include <elfutils/libdw.h>

struct expression {
    Dwarf_Attribute attribute; // where it came from
    Dwarf_Op *operations;
    size_t count;
};

/** The frame that an expression is about. The functions return false if they do not know. */
struct expression_frame {
    const struct value_frame *frame;
    const struct target_memory *memory;
    bool (*frame_base)(const struct expression_frame *self, uint64_t *base);
    /** What register `number` held when the function was entered. */
    bool (*entry_value)(const struct expression_frame *self, uint64_t number, uint64_t *value);
};

/** For a location description: where the object is. */
struct object expression_locate(const struct expression *expression,
                                const struct expression_frame *frame);

/** For an expression that computes a number. A register's name stands for its contents. */
bool expression_compute(const struct expression *expression, const struct expression_frame *frame,
                        uint64_t *value);

/** Whether the expression just names a register, and which. */
bool expression_names_register(const struct expression *expression, uint64_t *number);
