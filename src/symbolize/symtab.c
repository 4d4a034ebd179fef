#include "symbolize/symtab.h"

#include "base/sorted.h"
#include "symbolize/demangle.h"

#include <string.h>

// Bounds a lookup in a table that was made to overlap everywhere.
#define MAX_OVERLAPS 4096

void symtab_add(struct symtab *symtab, struct symbol symbol)
{
    if (symbol.size && *symbol.name)
        VEC_PUSH(&symtab->symbols, symbol);
}

/** Lower is better: `malloc` before `__libc_malloc`, `free` before `cfree@GLIBC_2.2.5`. */
static size_t obscurity(const struct symbol *symbol)
{
    const char *version = strchr(symbol->name, '@');
    bool is_old_version = version && version[1] != '@';
    size_t underscores = symbol_is_mangled(symbol->name) ? 0 : strspn(symbol->name, "_");
    return 4 * underscores + (symbol->flags & SYMBOL_LOCAL ? 2 : 0) + is_old_version;
}

static int compare_aliases(const struct symbol *a, const struct symbol *b)
{
    if ((a->flags ^ b->flags) & SYMBOL_OPEN_ENDED)
        return a->flags & SYMBOL_OPEN_ENDED ? 1 : -1;
    size_t a_rank = obscurity(a);
    size_t b_rank = obscurity(b);
    if (a_rank == b_rank) {
        a_rank = strcspn(a->name, "@");
        b_rank = strcspn(b->name, "@");
    }
    return a_rank != b_rank ? COMPARE(a_rank, b_rank) : strcmp(a->name, b->name);
}

static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left;
    const struct symbol *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : compare_aliases(a, b);
}

/** Ends each symbol of unknown size at the next, or with a sized alias. */
static void close_open_ends(struct symtab *symtab)
{
    struct symbol *symbols = symtab->symbols.items;
    size_t count = symtab->symbols.count;
    for (size_t first = 0, next; first < count; first = next) {
        for (next = first; next < count && symbols[next].start == symbols[first].start;)
            next++;
        uint64_t limit = next < count ? symbols[next].start - symbols[first].start : UINT64_MAX;
        for (size_t index = first; index < next; index++) {
            if (symbols[index].flags & SYMBOL_OPEN_ENDED)
                symbols[index].size = (uint32_t)MIN(symbols[first].size, limit);
        }
    }
}

static uint64_t zone_of(const struct symtab *symtab, uint64_t address)
{
    return (address - symtab->lowest) >> symtab->zone_bits;
}

static void cut_into_zones(struct symtab *symtab)
{
    u32_vec *before = &symtab->symbols_before_zone;
    size_t count = symtab->symbols.count;
    before->count = 0;
    if (!count)
        return;
    symtab->lowest = symtab->symbols.items[0].start;
    uint64_t span = VEC_LAST(&symtab->symbols).start - symtab->lowest;
    for (symtab->zone_bits = 0; span >> symtab->zone_bits > count;)
        symtab->zone_bits++;
    for (uint32_t index = 0; index < count; index++)
        while (before->count <= zone_of(symtab, symtab->symbols.items[index].start))
            VEC_PUSH(before, index);
    VEC_PUSH(before, (uint32_t)count);
}

void symtab_finish(struct symtab *symtab)
{
    VEC_SORT(&symtab->symbols, compare_symbols);
    close_open_ends(symtab);
    uint64_t furthest_end = 0;
    VEC_EACH (symbol, &symtab->symbols) {
        // A bare label inside a function of known size is not a function.
        if (symbol->flags & SYMBOL_OPEN_ENDED && symbol->start < furthest_end &&
            symbol[-1].start != symbol->start)
            symbol->size = 0;
        furthest_end = MAX(furthest_end, symbol->start + symbol->size);
        symbol->reach = (uint32_t)(furthest_end - symbol->start);
    }
    cut_into_zones(symtab);
}

void symtab_deinit(struct symtab *symtab)
{
    vec_deinit(&symtab->symbols_before_zone);
    vec_deinit(&symtab->symbols);
    arena_deinit(&symtab->names);
}

static size_t count_up_to(const struct symtab *symtab, uint64_t address)
{
    const u32_vec *before = &symtab->symbols_before_zone;
    if (!before->count || address < symtab->lowest)
        return 0;
    const uint32_t *zone = &before->items[MIN(zone_of(symtab, address), before->count - 2)];
    return zone[0] +
           COUNT_UP_TO(symtab->symbols.items + zone[0], zone[1] - zone[0], start, address);
}

const struct symbol *symtab_find(const struct symtab *symtab, uint64_t address)
{
    size_t index = count_up_to(symtab, address);
    const struct symbol *best = NULL;
    for (size_t steps = 0; index > 0 && steps < MAX_OVERLAPS; steps++) {
        const struct symbol *symbol = &symtab->symbols.items[--index];
        uint64_t offset = address - symbol->start;
        if (offset >= symbol->reach)
            break;
        if (offset < symbol->size &&
            (!best || symbol->generation > best->generation ||
             (symbol->generation == best->generation && symbol->start == best->start)))
            best = symbol;
    }
    return best;
}

const struct symbol *symtab_aliases(const struct symtab *symtab, const struct symbol *symbol,
                                    size_t *count_out)
{
    const struct symbol *first = symbol;
    const struct symbol *end = symbol + 1;
    while (first > symtab->symbols.items && first[-1].start == symbol->start)
        first--;
    while (end < symtab->symbols.items + symtab->symbols.count && end->start == symbol->start)
        end++;
    *count_out = (size_t)(end - first);
    return first;
}
