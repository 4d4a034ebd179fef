/* The input is a perf map, the text of kallsyms, and the kernel's name for one address. */
#include "fuzz.h"

#include "symbolize/demangle.h"
#include "symbolize/kernel_query.h"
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

static void check_kernel_answer(const char *text, size_t size)
{
    const uint64_t address = 0xffffffff81000000;
    CLEANUP(free_p) char *answer = xstrndup(text, size);
    CLEANUP(interner_deinit) struct interner names = {0};
    struct symbol symbol;
    if (kernel_query_parse(answer, address, &names, &symbol) &&
        address - symbol.start >= symbol.size)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check(symtab_add_perf_map, (const char *)data, size);
    check(symtab_add_kallsyms, (const char *)data, size);
    check_kernel_answer((const char *)data, size);
    return 0;
}
