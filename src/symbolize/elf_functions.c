#include "symbolize/elf_functions.h"

#include "base/text.h"
#include "binary/elf_symbols.h"
#include "symbolize/demangle.h"

#include <elf.h>

bool section_holds_stubs(const struct elf_section_header *section)
{
    return text_starts_with(section->name, ".plt") || text_equal(section->name, ".iplt");
}

static bool is_function(const struct elf_symbol *symbol, const struct elf_section_header *section)
{
    // Hand-written assembly often leaves the type out.
    bool may_be_code =
        symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC || symbol->type == STT_NOTYPE;
    return may_be_code && section->flags & SHF_EXECINSTR && !section_holds_stubs(section) &&
           symbol->address.value - section->address.value < section->size;
}

static uint32_t flags_of(const struct elf_symbol *symbol, uint32_t table_type)
{
    // C libraries give one function many names on purpose: reserved, weak or versioned ones.
    bool may_be_alias = !symbol_is_mangled(symbol->name) &&
                        (symbol->name[0] == '_' || symbol->binding == STB_WEAK ||
                         table_type == SHT_DYNSYM || strchr(symbol->name, '@'));
    return (symbol->binding == STB_LOCAL ? SYMBOL_LOCAL : 0) |
           (symbol->type == STT_GNU_IFUNC ? SYMBOL_INDIRECT : 0) |
           (may_be_alias || symbol->size == 0 ? SYMBOL_MAY_BE_ALIAS : 0) |
           (symbol->size == 0 ? SYMBOL_OPEN_ENDED : 0);
}

size_t symtab_add_elf_functions(struct symtab *symtab, const struct elf_file *elf, uint32_t type)
{
    size_t section_count;
    const struct elf_section_header *sections = elf_file_section_headers(elf, &section_count);
    struct elf_symbols symbols = elf_symbols_of(elf, type);
    size_t count_before = symtab->symbols.count;
    for (size_t index = 0; index < symbols.count; index++) {
        struct elf_symbol symbol = elf_symbols_get(&symbols, index);
        if (symbol.section >= section_count || !is_function(&symbol, &sections[symbol.section]))
            continue;
        // With no size, only a full table shows where the next function starts.
        const struct elf_section_header *section = &sections[symbol.section];
        uint64_t room = section->address.value + section->size - symbol.address.value;
        uint64_t size = symbol.size ? symbol.size : type == SHT_SYMTAB ? room : 1;
        symtab_add(symtab, (struct symbol){.start = symbol.address.value,
                                           .name = symbol.name,
                                           .size = (uint32_t)MIN(size, UINT32_MAX),
                                           .flags = flags_of(&symbol, type)});
    }
    return symtab->symbols.count - count_before;
}
