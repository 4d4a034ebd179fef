/* The entries of a symbol table, in either ELF class. */
#pragma once

#include "base/cursor.h"
#include "binary/elf_file.h"

struct elf_symbol {
    const char *name; // borrowed from the file
    struct elf_addr address;
    uint64_t size;
    uint8_t type;     // STT_*
    uint8_t binding;  // STB_*
    uint16_t section; // its index, or SHN_*
};

/** A view into the file; needs no clean-up. */
struct elf_symbols {
    struct bytes entries;
    struct bytes names;
    size_t count; // 0 if the file has no such table
    bool is_64_bit;
};

/** `type` is SHT_SYMTAB or SHT_DYNSYM. */
struct elf_symbols elf_symbols_of(const struct elf_file *elf, uint32_t type);

/** All zero, with an empty name, if `index` is past the end. */
struct elf_symbol elf_symbols_get(const struct elf_symbols *symbols, size_t index);

/** The symbol table that .gnu_debugdata ("MiniDebugInfo") packs, as a file; NULL if none. */
struct elf_file *elf_symbols_unpack_embedded(struct elf_file *elf);
