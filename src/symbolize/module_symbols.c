#include "symbolize/module_symbols.h"

#include "base/text.h"
#include "binary/elf_symbols.h"
#include "symbolize/elf_functions.h"
#include "symbolize/name_cache.h"

#include <elf.h>
#include <inttypes.h>

#define VDSO_SYMBOL_PREFIX "__vdso_"

static bool is_vdso(const struct symtab *functions)
{
    VEC_EACH (symbol, &functions->symbols) {
        if (text_starts_with(symbol->name, VDSO_SYMBOL_PREFIX))
            return true;
    }
    return false;
}

static enum symbol_quality load_functions(struct module_symbols *symbols, struct elf_file *elf,
                                          struct elf_file *debug_file)
{
    struct symtab *functions = &symbols->functions;
    if ((debug_file && symtab_add_elf_functions(functions, debug_file, SHT_SYMTAB)) ||
        symtab_add_elf_functions(functions, elf, SHT_SYMTAB))
        return SYMBOLS_NAMES;
    // MiniDebugInfo leaves out what .dynsym has.
    bool has_exports = symtab_add_elf_functions(functions, elf, SHT_DYNSYM);
    if (is_vdso(functions))
        symtab_add_jump_targets(functions, elf);
    symbols->embedded = elf_symbols_unpack_embedded(elf);
    if (symbols->embedded && symtab_add_elf_functions(functions, symbols->embedded, SHT_SYMTAB))
        return SYMBOLS_NAMES;
    return has_exports ? SYMBOLS_EXPORTED : SYMBOLS_NONE;
}

/**
 * Anyone can link a file with another's build ID, and tools rewrite DWARF without changing it. So
 * the key also covers the file's owner and the sizes of its sections.
 */
static struct block_cache *open_cache(const struct debug_source *source)
{
    const char *build_id = elf_file_build_id(source->dwarf);
    if (source->search->options.no_cache || !*build_id)
        return NULL;
    uint64_t variant = hash_pair(UNIT_TABLE_VERSION, elf_file_owner(source->dwarf));
    size_t count;
    const struct elf_section_header *sections = elf_file_section_headers(source->dwarf, &count);
    for (size_t index = 0; index < count; index++)
        variant = hash_pair(variant, sections[index].size);
    CLEANUP(free_p) char *key = xasprintf("%s-%016" PRIx64, build_id, variant);
    return block_cache_open(key);
}

void module_symbols_load(struct module_symbols *symbols, struct elf_file *elf,
                         struct elf_file *debug_file, const struct debug_search *search)
{
    symbols->quality = load_functions(symbols, elf, debug_file);
    symtab_finish(&symbols->functions);
    symtab_add_plt_stubs(&symbols->stubs, elf, &symbols->functions);
    symtab_finish(&symbols->stubs);

    symbols->has_go_table = elf_file_is_go(elf) && go_table_init(&symbols->go, elf);
    struct debug_source source = {elf, debug_file ? debug_file : elf, search};
    if (!search->options.no_lines && elf_file_has_section(source.dwarf, ".debug_info")) {
        symbols->cache = open_cache(&source);
        symbols->lines = line_index_create(&source, symbols->cache);
        name_cache_load(symbols->cache, &symbols->demangler);
    }
    if (symbols->lines || symbols->has_go_table)
        symbols->quality = SYMBOLS_LINES;
}

void module_symbols_deinit(struct module_symbols *symbols)
{
    line_index_destroy(symbols->lines);
    name_cache_save(symbols->cache, &symbols->demangler);
    demangler_deinit(&symbols->demangler);
    block_cache_close(symbols->cache);
    symtab_deinit(&symbols->functions);
    symtab_deinit(&symbols->stubs);
    elf_file_destroy(symbols->embedded);
}
