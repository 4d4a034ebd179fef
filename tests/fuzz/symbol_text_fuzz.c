/* The input is a perf map, and the text of kallsyms. Its names are taken apart as symbols. */
#include "fuzz.h"

#include "symbolize/demangle.h"
#include "symbolize/text_maps.h"
#include "target_state.h"

static void check(size_t (*add)(struct symtab *, const char *, size_t), const char *text,
                  size_t size)
{
    CLEANUP(symtab_deinit) struct symtab symtab = {0};
    CLEANUP(demangler_deinit) struct demangler demangler = {0};
    // In two steps, as when a map grows.
    size_t used = add(&symtab, text, size / 2);
    symtab_finish(&symtab);
    add(&symtab, text + used, size - used);
    symtab_finish(&symtab);
    VEC_EACH (symbol, &symtab.symbols) {
        uint64_t address = symbol->start + symbol->size / 2;
        const struct symbol *found = symtab_find(&symtab, address);
        if (found && address - found->start >= found->size)
            abort();
        struct demangled names = demangler_get(&demangler, symbol->name);
        use_texts(NULL, names.name, names.linkage_name);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check(symtab_add_perf_map, (const char *)data, size);
    check(symtab_add_kallsyms, (const char *)data, size);
    return 0;
}
