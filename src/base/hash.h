/**
 * An open-addressing index from hashes to the positions of items kept elsewhere, and a map from
 * integers to integers built on it. Zero-initialised is empty.
 *
 *     struct hash_probe probe = hash_index_probe(&index, hash);
 *     for (uint32_t at; hash_probe_next(&probe, &at);)
 *         if (same(items[at], key))
 *             return at;
 *     hash_index_add(&index, hash, new_position);
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

uint64_t hash_bytes(const void *bytes, size_t size);

static inline uint64_t hash_pair(uint64_t first, uint64_t second)
{
    const uint64_t golden = 0x9e3779b97f4a7c15;
    uint64_t mixed = first * golden;
    mixed = ((mixed ^ (mixed >> 32)) + second) * golden;
    mixed = (mixed ^ (mixed >> 29)) * golden;
    return mixed ^ (mixed >> 32);
}

struct hash_slot {
    uint32_t hash;
    uint32_t position_plus_one; // 0 marks an empty slot
};

struct hash_index {
    struct hash_slot *slots;
    size_t capacity; // a power of two, or 0
    size_t count;
};

struct hash_probe {
    const struct hash_index *index;
    uint32_t hash;
    size_t slot;
};

static inline struct hash_probe hash_index_probe(const struct hash_index *index, uint64_t hash)
{
    return (struct hash_probe){.index = index, .hash = (uint32_t)hash, .slot = (uint32_t)hash};
}

/** Gives the next position whose hash matches, or false when there are no more. */
static inline bool hash_probe_next(struct hash_probe *probe, uint32_t *position)
{
    while (probe->index->capacity) {
        struct hash_slot slot = probe->index->slots[probe->slot++ & (probe->index->capacity - 1)];
        if (!slot.position_plus_one)
            break;
        if (slot.hash == probe->hash) {
            *position = slot.position_plus_one - 1;
            return true;
        }
    }
    return false;
}

void hash_index_add(struct hash_index *index, uint64_t hash, uint32_t position);
void hash_index_remove(struct hash_index *index, uint64_t hash, uint32_t position);
void hash_index_deinit(struct hash_index *index);

/**
 * The position in `vec` of the item equal to `*item` byte for byte, which is appended if new.
 * The item's type must have no padding.
 */
#define VEC_INTERN(vec, index, item)                                                           \
    ({                                                                                         \
        uint32_t interned_ =                                                                   \
            hash_index_intern(index, (vec)->items, (vec)->count, item, sizeof(*(vec)->items)); \
        if (interned_ == (vec)->count)                                                         \
            VEC_PUSH(vec, *(item));                                                            \
        interned_;                                                                             \
    })

uint32_t hash_index_intern(struct hash_index *index, const void *items, size_t count,
                           const void *item, size_t item_size);

struct map_entry {
    uint64_t key;
    uint64_t value;
};

struct map {
    VEC(struct map_entry) entries; // in order of insertion, until a removal
    struct hash_index index;
};

/** The value of `key`, or NULL. Valid until the map changes. */
uint64_t *map_find(const struct map *map, uint64_t key);

/** The value of `key`, which starts as 0. Valid until the map changes. */
uint64_t *map_slot(struct map *map, uint64_t key);

void map_remove(struct map *map, uint64_t key);
void map_deinit(struct map *map);

static inline uint64_t pair_key(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}
