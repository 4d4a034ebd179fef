#include "symbolize/symbolizer.h"

#include "base/text.h"
#include "symbolize/symbolizer_state.h"

// Bounds the work per lookup; Rust folds thousands of small functions into one.
#define MAX_ALIASES_EXAMINED 64

struct symbolizer *symbolizer_create_kernel(void)
{
    struct symbolizer *symbolizer = xcalloc(1, sizeof(*symbolizer));
    symbolizer->kernel_query = kernel_query_create();
    return symbolizer;
}

struct symbolizer *symbolizer_create(struct elf_file *elf, const struct debug_search *search)
{
    struct symbolizer *symbolizer = xcalloc(1, sizeof(*symbolizer));
    symbolizer->elf = elf;
    symbolizer->search = search ? *search : (struct debug_search){.root_fd = NO_TARGET_ROOT};
    return symbolizer;
}

struct symbolizer *symbolizer_create_jit(int root_fd, struct jit_process process)
{
    struct symbolizer *symbolizer = xcalloc(1, sizeof(*symbolizer));
    symbolizer->perf_map = (struct perf_map){root_fd, process};
    return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    module_symbols_deinit(&symbolizer->symbols);
    kernel_query_destroy(symbolizer->kernel_query);
    elf_file_destroy(symbolizer->debug_file);
    vec_deinit(&symbolizer->raw_frames);
    vec_deinit(&symbolizer->frames);
    vec_deinit(&symbolizer->folded_names);
    free(symbolizer->problem);
    free(symbolizer);
}

struct elf_file *symbolizer_elf(const struct symbolizer *symbolizer)
{
    return symbolizer->elf;
}

static void note_problem(struct symbolizer *symbolizer, struct error *err)
{
    if (err && !symbolizer->problem)
        symbolizer->problem = xstrdup(err->message);
    error_destroy(err);
}

struct elf_file *symbolizer_debug_file(struct symbolizer *symbolizer)
{
    struct elf_file *elf = symbolizer->elf;
    if (symbolizer->has_searched || !elf || elf_file_has_section(elf, ".debug_info"))
        return symbolizer->debug_file;
    symbolizer->has_searched = true;
    symbolizer->debug_file = debug_search_debug_file(&symbolizer->search, elf);
    return symbolizer->debug_file;
}

static void load_text_map(struct symbolizer *symbolizer)
{
    struct module_symbols *symbols = &symbolizer->symbols;
    note_problem(symbolizer, symbolizer->perf_map.process.pid
                                 ? symtab_load_perf_map(&symbols->functions, &symbolizer->perf_map)
                                 : symtab_load_kernel(&symbols->functions));
    symbols->quality = symbols->functions.symbols.count ? SYMBOLS_NAMES : SYMBOLS_NONE;
}

struct module_symbols *symbolizer_symbols(struct symbolizer *symbolizer)
{
    if (symbolizer->has_loaded)
        return &symbolizer->symbols;
    symbolizer->has_loaded = true;
    if (symbolizer->elf)
        module_symbols_load(&symbolizer->symbols, symbolizer->elf,
                            symbolizer_debug_file(symbolizer), &symbolizer->search);
    else if (symbolizer->kernel_query)
        symbolizer->symbols.quality = SYMBOLS_NAMES;
    else
        load_text_map(symbolizer);
    return &symbolizer->symbols;
}

void symbolizer_refresh(struct symbolizer *symbolizer)
{
    if (symbolizer->has_loaded && symbolizer->perf_map.process.pid)
        load_text_map(symbolizer);
}

enum symbol_quality symbolizer_quality(struct symbolizer *symbolizer)
{
    return symbolizer_symbols(symbolizer)->quality;
}

static bool file_changed(const struct symbolizer *symbolizer)
{
    return (symbolizer->elf && elf_file_changed(symbolizer->elf)) ||
           (symbolizer->debug_file && elf_file_changed(symbolizer->debug_file));
}

const char *symbolizer_problem(const struct symbolizer *symbolizer)
{
    if (file_changed(symbolizer))
        return "the file was truncated or overwritten while it was being read";
    if (symbolizer->problem || !symbolizer->symbols.lines)
        return symbolizer->problem;
    return line_index_problem(symbolizer->symbols.lines);
}

static void add_frame(struct symbolizer *symbolizer, const struct raw_frame *raw, const char *name,
                      const char *linkage_name)
{
    VEC_PUSH(&symbolizer->frames, (struct source_frame){
                                      .name = name,
                                      .linkage_name = linkage_name,
                                      .file = raw->file,
                                      .line = raw->line,
                                      .discriminator = raw->discriminator,
                                      .declaration_file = raw->declaration_file,
                                      .declaration_line = raw->declaration_line,
                                  });
}

static bool lookup_go(struct symbolizer *symbolizer, uint64_t address, struct symbolized *result)
{
    struct go_function function;
    if (!symbolizer->symbols.has_go_table ||
        !go_table_lookup(&symbolizer->symbols.go, address, &symbolizer->raw_frames, &function))
        return false;
    VEC_EACH (raw, &symbolizer->raw_frames) {
        if (*raw->name)
            add_frame(symbolizer, raw, raw->name, raw->name);
    }
    result->symbol = function.name;
    result->symbol_start.value = function.start;
    result->symbol_size = function.size;
    return true;
}

static bool names_contain(const string_vec *names, const char *name)
{
    VEC_EACH (known, names) {
        if (text_equal(*known, name))
            return true;
    }
    return false;
}

/**
 * Lists the other functions that share `symbol`'s code, and returns the one to show: the one that
 * the lines and inlined frames describe, if that is `dwarf_name`.
 */
static const struct symbol *unfold(struct symbolizer *symbolizer, const struct symbol *symbol,
                                   const char *dwarf_name)
{
    size_t count;
    const struct symbol *aliases = symtab_aliases(&symbolizer->symbols.functions, symbol, &count);
    if (count == 1 || symbol->flags & SYMBOL_MAY_BE_ALIAS)
        return symbol;
    const struct symbol *end = aliases + MIN(count, MAX_ALIASES_EXAMINED);
    struct demangler *demangler = &symbolizer->symbols.demangler;
    for (const struct symbol *alias = aliases; alias < end; alias++) {
        if (!(alias->flags & SYMBOL_MAY_BE_ALIAS) &&
            text_equal(demangler_get(demangler, alias->name).linkage_name, dwarf_name))
            symbol = alias;
    }
    const char *shown = demangler_get(demangler, symbol->name).name;
    for (const struct symbol *alias = aliases; alias < end; alias++) {
        const char *name = demangler_get(demangler, alias->name).name;
        if (!(alias->flags & SYMBOL_MAY_BE_ALIAS) && !text_equal(name, shown) &&
            !names_contain(&symbolizer->folded_names, name))
            VEC_PUSH(&symbolizer->folded_names, name);
    }
    return symbol;
}

/** Inlined frames that have no name are left out: the place of their call still shows. */
static void add_frames(struct symbolizer *symbolizer, const struct raw_frame *raws, size_t count)
{
    for (const struct raw_frame *raw = raws; raw < raws + count; raw++) {
        struct demangled names =
            demangler_get_by_key(&symbolizer->symbols.demangler, raw->name, raw->name_key);
        if (*names.name)
            add_frame(symbolizer, raw, names.name, names.linkage_name);
    }
}

static void ask_kernel(struct symbolizer *symbolizer, uint64_t address)
{
    struct symtab *functions = &symbolizer->symbols.functions;
    struct symbol symbol;
    if (symtab_find(functions, address) ||
        !kernel_query_find(symbolizer->kernel_query, address, &symbol))
        return;
    functions->symbols.count = 0;
    symtab_add(functions, symbol);
    symtab_finish(functions);
}

static bool lookup_native(struct symbolizer *symbolizer, uint64_t address,
                          struct symbolized *result)
{
    struct module_symbols *symbols = &symbolizer->symbols;
    raw_frame_vec *raws = &symbolizer->raw_frames;
    if (symbolizer->kernel_query)
        ask_kernel(symbolizer, address);
    const struct symbol *symbol = symtab_find(&symbols->functions, address);
    const struct symbol *stub = symbol ? NULL : symtab_find(&symbols->stubs, address);
    if (!stub && symbols->lines)
        line_index_lookup(symbols->lines, address, raws);
    if (!raws->count)
        VEC_PUSH(raws, (struct raw_frame){.name = "", .file = "", .declaration_file = ""});

    if (!symbol && !stub) {
        add_frames(symbolizer, raws->items, raws->count);
        return *VEC_LAST(raws).name;
    }
    // For the outermost function the symbol is the better name: `malloc`, not `__GI___libc_malloc`.
    symbol = stub ? stub : unfold(symbolizer, symbol, VEC_LAST(raws).name);
    if (symbolizer->symbol_names.symbol != symbol->name)
        symbolizer->symbol_names = demangler_get(&symbols->demangler, symbol->name);
    struct demangled names = symbolizer->symbol_names;
    add_frames(symbolizer, raws->items, raws->count - 1);
    add_frame(symbolizer, &VEC_LAST(raws), names.name, names.linkage_name);
    result->symbol = symbol->name;
    result->clone_suffix = names.clone_suffix;
    result->symbol_start.value = symbol->start;
    result->symbol_size = symbol->size;
    return true;
}

/** JIT compilers write names for people; an "@" in one is no symbol version. */
static bool lookup_jit(struct symbolizer *symbolizer, uint64_t address, struct symbolized *result)
{
    const struct symbol *symbol = symtab_find(&symbolizer->symbols.functions, address);
    if (!symbol)
        return false;
    const char *name = symbol_is_mangled(symbol->name)
                           ? demangler_get(&symbolizer->symbols.demangler, symbol->name).name
                           : symbol->name;
    add_frame(symbolizer, &(struct raw_frame){.file = "", .declaration_file = ""}, name,
              symbol->name);
    result->symbol = symbol->name;
    result->symbol_start.value = symbol->start;
    result->symbol_size = symbol->size;
    return true;
}

bool symbolizer_lookup(struct symbolizer *symbolizer, struct elf_addr address,
                       struct symbolized *result_out)
{
    if (file_changed(symbolizer))
        return false;
    symbolizer_symbols(symbolizer);
    symbolizer->raw_frames.count = symbolizer->frames.count = symbolizer->folded_names.count = 0;
    struct symbolized result = {.symbol = "", .clone_suffix = ""};
    bool found = symbolizer->perf_map.process.pid
                     ? lookup_jit(symbolizer, address.value, &result)
                     : lookup_go(symbolizer, address.value, &result) ||
                           lookup_native(symbolizer, address.value, &result);
    if (!found || !symbolizer->frames.count || file_changed(symbolizer))
        return false;
    result.frames = symbolizer->frames.items;
    result.frame_count = symbolizer->frames.count;
    result.folded_names = symbolizer->folded_names.items;
    result.folded_count = symbolizer->folded_names.count;
    *result_out = result;
    return true;
}
