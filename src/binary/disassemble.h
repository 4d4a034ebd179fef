/* Machine code as text, through Capstone. */
#pragma once

#include "binary/elf_file.h"

/** Valid only during the callback. */
struct instruction {
    struct elf_addr address;
    size_t size;
    const char *mnemonic; // "(bad)" for a byte that starts no known instruction
    const char *operands; // AT&T syntax, as perf and objdump print it
    bool is_call;
    bool is_jump;
    bool is_return;
    struct elf_addr target; // of a direct call or jump, else 0
};

typedef void instruction_visitor(void *context, const struct instruction *instruction);

/** Visits the instructions in the `size` bytes at `start`, in order. */
MUST_USE struct error *disassemble(const struct elf_file *elf, struct elf_addr start, uint64_t size,
                                   instruction_visitor *visit, void *context);
