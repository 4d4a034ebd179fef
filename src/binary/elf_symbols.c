#include "binary/elf_symbols.h"

#include "base/memory.h"
#include "binary/decompress.h"

#include <elf.h>

static size_t entry_size(bool is_64_bit)
{
    return is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

struct elf_symbols elf_symbols_of(const struct elf_file *elf, uint32_t type)
{
    size_t count;
    const struct elf_section_header *sections = elf_file_section_headers(elf, &count);
    for (size_t index = 0; index < count; index++) {
        const struct elf_section_header *table = &sections[index];
        if (table->type != type || !table->data || table->link >= count)
            continue;
        const struct elf_section_header *names = &sections[table->link];
        if (!names->data || names->data[names->size - 1] != '\0')
            continue;
        bool is_64_bit = elf_file_is_64_bit(elf);
        return (struct elf_symbols){.entries = {table->data, table->size},
                                    .names = {names->data, names->size},
                                    .count = table->size / entry_size(is_64_bit),
                                    .is_64_bit = is_64_bit};
    }
    return (struct elf_symbols){0};
}

static Elf64_Sym read_entry(const struct elf_symbols *symbols, size_t index)
{
    const uint8_t *bytes = symbols->entries.data + index * entry_size(symbols->is_64_bit);
    if (symbols->is_64_bit) {
        Elf64_Sym entry;
        memcpy(&entry, bytes, sizeof(entry));
        return entry;
    }
    Elf32_Sym entry;
    memcpy(&entry, bytes, sizeof(entry));
    return (Elf64_Sym){.st_name = entry.st_name,
                       .st_info = entry.st_info,
                       .st_shndx = entry.st_shndx,
                       .st_value = entry.st_value,
                       .st_size = entry.st_size};
}

struct elf_symbol elf_symbols_get(const struct elf_symbols *symbols, size_t index)
{
    if (index >= symbols->count)
        return (struct elf_symbol){.name = ""};
    Elf64_Sym entry = read_entry(symbols, index);
    bool has_name = entry.st_name < symbols->names.size;
    return (struct elf_symbol){
        .name = has_name ? (const char *)symbols->names.data + entry.st_name : "",
        .address = {entry.st_value},
        .size = entry.st_size,
        .type = ELF64_ST_TYPE(entry.st_info),
        .binding = ELF64_ST_BIND(entry.st_info),
        .section = entry.st_shndx,
    };
}

struct elf_file *elf_symbols_unpack_embedded(struct elf_file *elf)
{
    struct elf_section packed;
    if (!elf_file_section(elf, ".gnu_debugdata", &packed))
        return NULL;
    size_t size = 0;
    CLEANUP(free_p) uint8_t *image = decompress_xz(packed.data, packed.size, &size);
    struct elf_file *embedded = NULL;
    if (image)
        error_destroy(elf_file_from_memory(image, size, elf_file_path(elf), &embedded));
    return embedded;
}
