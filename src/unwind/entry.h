/* The entries of .eh_frame and .debug_frame (DWARF 5, 6.4.1; Linux Standard Base, 10.6). */
#pragma once

#include "unwind/reader.h"

/** A function's entry (FDE), together with what it takes from its common entry (CIE). */
struct cfi_entry {
    uint64_t start; /* ELF addresses: [start, end) */
    uint64_t end;
    uint64_t code_alignment;
    uint64_t data_alignment; /* two's complement */
    uint64_t return_column;
    uint8_t pointer_encoding;
    bool is_signal_frame;
    struct cfi_reader initial_instructions;
    struct cfi_reader instructions;
};

/** Reads a pointer in a DW_EH_PE encoding. Encodings that need a loader set `failed`. */
uint64_t cfi_pointer(struct cfi_reader *in, uint8_t encoding);

/** Parses the function entry at `offset`; false if it is a common entry or is damaged. */
bool cfi_entry_parse(const struct unwind_bytes *section, bool is_debug_frame, uint64_t offset,
                     struct cfi_entry *entry);

/** Moves `offset` past the entry there; false at the end of the section. */
bool cfi_entry_skip(const struct unwind_bytes *section, uint64_t *offset);
