#include "base/interner.h"

#include <string.h>

static bool find_hashed(const struct interner *interner, struct interned wanted, uint64_t hash,
                        uint32_t *id)
{
    struct hash_probe probe = hash_index_probe(&interner->index, hash);
    while (hash_probe_next(&probe, id)) {
        struct interned known = interner->strings.items[*id];
        if (known.length == wanted.length &&
            (!wanted.length || memcmp(known.text, wanted.text, wanted.length) == 0))
            return true;
    }
    return false;
}

bool interner_find(const struct interner *interner, const char *text, size_t length, uint32_t *id)
{
    return find_hashed(interner, (struct interned){text, length}, hash_bytes(text, length), id);
}

uint32_t interner_add(struct interner *interner, const char *text, size_t length)
{
    uint64_t hash = hash_bytes(text, length);
    uint32_t id;
    if (find_hashed(interner, (struct interned){text, length}, hash, &id))
        return id;
    id = (uint32_t)interner->strings.count;
    VEC_PUSH(&interner->strings, {arena_copy_text(&interner->arena, text, length), length});
    hash_index_add(&interner->index, hash, id);
    return id;
}

void interner_deinit(struct interner *interner)
{
    vec_deinit(&interner->strings);
    hash_index_deinit(&interner->index);
    arena_deinit(&interner->arena);
}
