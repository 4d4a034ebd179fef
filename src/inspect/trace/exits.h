/*
 * How a function's code is entered and left, from its instructions.
 *
 * A uprobe on each return instruction times a call and leaves the stack alone. A return probe
 * replaces the return address, which breaks exceptions and whatever else reads or moves stacks.
 */
#pragma once

#include "base/vec.h"
#include "binary/elf_file.h"
#include "unwind/table.h"

/** ELF addresses. */
struct function_code {
    uint64_t start;
    uint64_t size;
    uint64_t cold_start; // of the part that the compiler has moved away, if there is one
    uint64_t cold_size;
};

struct function_exits {
    uint64_t entry;       // the ELF address that each call passes once
    u64_vec returns;      // of its return instructions
    bool has_other_exits; // it may leave by a tail call, or its code was not all understood
    bool loops_to_entry;
    bool has_return_address; // on top of the stack at the entry, which is not so for _start
};

/** `exits` starts zeroed. The caller frees `returns`. */
void function_exits_find(const struct elf_file *elf, const struct unwind_table *table,
                         struct function_code code, struct function_exits *exits);
