/* Functions by address: add them all, call symtab_finish(), then look up. Zero is empty. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>

enum symbol_flags {
    SYMBOL_LOCAL = 1 << 0,
    SYMBOL_INDIRECT = 1 << 1,
    SYMBOL_OPEN_ENDED = 1 << 2,   // `size` is only a limit: the next symbol ends it sooner
    SYMBOL_MAY_BE_ALIAS = 1 << 3, // sharing its address with another is no sign of folding
};

struct symbol {
    uint64_t start;
    const char *name; // must outlive the table
    uint32_t size;
    uint32_t generation; // where symbols overlap, the highest wins
    uint32_t flags;
    uint32_t reach; // private: how far past `start` this or any earlier symbol extends
};

struct symtab {
    VEC(struct symbol) symbols;
    struct arena names; // for names that live nowhere else

    // Private: the addresses from `lowest` up are cut into zones, so that a search covers only one.
    u32_vec symbols_before_zone; // and at the end, the count of all
    uint64_t lowest;
    unsigned zone_bits;
};

void symtab_add(struct symtab *symtab, struct symbol symbol);
/** Sorts. More may be added afterwards, if this is called again. */
void symtab_finish(struct symtab *symtab);
void symtab_deinit(struct symtab *symtab);

/** The symbol that covers `address`, by the name that users know best; NULL if none does. */
const struct symbol *symtab_find(const struct symtab *symtab, uint64_t address);

/** All the symbols that start where `symbol` does, itself included, best known first. */
const struct symbol *symtab_aliases(const struct symtab *symtab, const struct symbol *symbol,
                                    size_t *count_out);
