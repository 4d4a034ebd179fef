/** Gives each distinct string a small number, counting from 0. Zero-initialised is empty. */
#pragma once

#include "base/arena.h"
#include "base/hash.h"

struct interned {
    const char *text; // ends in NUL; stays put until interner_deinit()
    size_t length;
};

struct interner {
    VEC(struct interned) strings;
    struct hash_index index;
    struct arena arena;
};

uint32_t interner_add(struct interner *interner, const char *text, size_t length);
bool interner_find(const struct interner *interner, const char *text, size_t length, uint32_t *id);
void interner_deinit(struct interner *interner);

static inline const char *interner_text(const struct interner *interner, uint32_t id)
{
    return interner->strings.items[id].text;
}
