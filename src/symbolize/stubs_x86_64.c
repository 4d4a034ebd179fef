/* Stubs have no symbols. Their code shows which relocation, and so which function, each serves. */
#include "symbolize/elf_functions.h"

#include "base/hash.h"
#include "base/text.h"
#include "binary/elf_symbols.h"

#include <elf.h>

#define STUB_SIZE 16
#define SHORT_STUB_SIZE 8
#define JUMP_SIZE 5

// Opcodes. Those with an operand take 32 bits.
#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define BND_PREFIX "\xf2"
#define MOVE_TO_R11D "\x41\xbb"
#define PUSH "\x68"
#define JUMP "\xe9"
#define JUMP_THROUGH_SLOT "\xff\x25"

struct relocations {
    struct map by_slot;   // GOT address to a pointer to its Elf64_Rela
    struct bytes for_plt; // .rela.plt, which lazy stubs index
};

static bool skip_opcode(struct cursor *code, const char *opcode)
{
    size_t size = strlen(opcode);
    if (cursor_left(code) < size || memcmp(code->data + code->offset, opcode, size) != 0)
        return false;
    cursor_take(code, size);
    return true;
}

/** Reads an operand that is relative to the next instruction. */
static uint64_t read_target(struct cursor *code, uint64_t code_address)
{
    int64_t displacement = (int32_t)cursor_u32(code);
    return code_address + code->offset + (uint64_t)displacement;
}

static void index_relocations(const struct elf_section_header *section, struct relocations *found)
{
    if (text_equal(section->name, ".rela.plt"))
        found->for_plt = (struct bytes){section->data, section->size};
    for (size_t offset = 0; offset + sizeof(Elf64_Rela) <= section->size;
         offset += sizeof(Elf64_Rela)) {
        Elf64_Rela relocation;
        memcpy(&relocation, section->data + offset, sizeof(relocation));
        uint64_t type = ELF64_R_TYPE(relocation.r_info);
        if (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_IRELATIVE)
            *map_slot(&found->by_slot, relocation.r_offset) = (uintptr_t)(section->data + offset);
    }
}

/** Decodes the stub that `code` starts with, and leaves `code` after its last known instruction. */
static const void *relocation_of_stub(const struct relocations *relocations, struct cursor *code,
                                      uint64_t address)
{
    skip_opcode(code, ENDBR64);
    if (skip_opcode(code, PUSH)) {
        struct cursor table = cursor_over(relocations->for_plt.data, relocations->for_plt.size);
        cursor_seek(&table, cursor_u32(code) * sizeof(Elf64_Rela));
        return cursor_take(&table, sizeof(Elf64_Rela));
    }
    if (skip_opcode(code, MOVE_TO_R11D))
        cursor_u32(code);
    skip_opcode(code, BND_PREFIX);
    if (!skip_opcode(code, JUMP_THROUGH_SLOT))
        return NULL;
    uint64_t *found = map_find(&relocations->by_slot, read_target(code, address));
    return found ? (const void *)(uintptr_t)*found : NULL;
}

static const char *name_of_target(const struct symtab *symtab, const struct elf_symbols *imports,
                                  const void *relocation_bytes)
{
    Elf64_Rela relocation;
    memcpy(&relocation, relocation_bytes, sizeof(relocation));
    if (ELF64_R_TYPE(relocation.r_info) != R_X86_64_IRELATIVE)
        return elf_symbols_get(imports, ELF64_R_SYM(relocation.r_info)).name;
    const struct symbol *resolver = symtab_find(symtab, (uint64_t)relocation.r_addend);
    return resolver ? resolver->name : "";
}

static const char *stub_name(struct symtab *symtab, const char *target)
{
    CLEANUP(free_p) char *name = xasprintf("%.*s@plt", (int)strcspn(target, "@"), target);
    return arena_copy_text(&symtab->names, name, strlen(name));
}

static void find_stubs(const struct symtab *symtab, const struct elf_symbols *imports,
                       const struct elf_section_header *section,
                       const struct relocations *relocations, struct symtab *stubs)
{
    for (uint64_t offset = 0, size; offset < section->size; offset += size) {
        uint64_t address = section->address.value + offset;
        struct cursor code = cursor_over(section->data + offset, section->size - offset);
        const void *relocation = relocation_of_stub(relocations, &code, address);
        // A stub that is never bound lazily is one jump and its padding.
        bool is_short = code.offset > strlen(ENDBR64) && code.offset < SHORT_STUB_SIZE &&
                        !skip_opcode(&code, PUSH);
        size = is_short ? SHORT_STUB_SIZE : STUB_SIZE;
        const char *target = relocation ? name_of_target(symtab, imports, relocation) : "";
        if (*target)
            symtab_add(stubs, (struct symbol){address, stub_name(stubs, target), (uint32_t)size});
    }
}

void symtab_add_plt_stubs(struct symtab *stubs, const struct elf_file *elf,
                          const struct symtab *functions)
{
    if (elf_file_machine(elf) != EM_X86_64 || !elf_file_is_64_bit(elf))
        return;
    size_t count;
    const struct elf_section_header *sections = elf_file_section_headers(elf, &count);
    struct relocations relocations = {0};
    for (size_t index = 0; index < count; index++) {
        const struct elf_section_header *section = &sections[index];
        if (section->type == SHT_RELA && section->data && section->flags & SHF_ALLOC)
            index_relocations(section, &relocations);
    }
    struct elf_symbols imports = elf_symbols_of(elf, SHT_DYNSYM);
    for (size_t index = 0; index < count; index++) {
        if (sections[index].data && section_holds_stubs(&sections[index]))
            find_stubs(functions, &imports, &sections[index], &relocations, stubs);
    }
    map_deinit(&relocations.by_slot);
}

void symtab_add_jump_targets(struct symtab *symtab, const struct elf_file *elf)
{
    for (size_t index = 0, count = symtab->symbols.count; index < count; index++) {
        struct symbol symbol = symtab->symbols.items[index];
        struct elf_section bytes;
        if (!elf_file_bytes_at(elf, (struct elf_addr){symbol.start}, &bytes))
            continue;
        struct cursor code = cursor_over(bytes.data, MIN(bytes.size, symbol.size));
        skip_opcode(&code, ENDBR64);
        if (cursor_left(&code) != JUMP_SIZE || !skip_opcode(&code, JUMP))
            continue;
        symbol.start = read_target(&code, symbol.start);
        symbol.size = 1;
        symbol.flags |= SYMBOL_OPEN_ENDED;
        symtab_add(symtab, symbol);
    }
}
