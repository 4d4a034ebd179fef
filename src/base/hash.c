#include "base/hash.h"

#include <string.h>

#ifndef __clang_analyzer__
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

enum {
    FIRST_CAPACITY = 16
};

uint64_t hash_bytes(const void *bytes, size_t size)
{
    return XXH3_64bits(bytes, size);
}

static void place(struct hash_index *index, struct hash_slot slot)
{
    size_t mask = index->capacity - 1;
    size_t at = slot.hash & mask;
    while (index->slots[at].position_plus_one)
        at = (at + 1) & mask;
    index->slots[at] = slot;
}

static void grow(struct hash_index *index)
{
    struct hash_index old = *index;
    index->capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
    index->slots = xcalloc(index->capacity, sizeof(*index->slots));
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].position_plus_one)
            place(index, old.slots[i]);
    free(old.slots);
}

void hash_index_add(struct hash_index *index, uint64_t hash, uint32_t position)
{
    if (4 * (index->count + 1) > 3 * index->capacity)
        grow(index);
    place(index, (struct hash_slot){.hash = (uint32_t)hash, .position_plus_one = position + 1});
    index->count++;
}

/** Empties a slot, moving back the later ones whose probes would otherwise stop at the hole. */
static void close_hole(struct hash_index *index, size_t hole)
{
    size_t mask = index->capacity - 1;
    for (size_t at = (hole + 1) & mask; index->slots[at].position_plus_one; at = (at + 1) & mask) {
        size_t from_home = (at - index->slots[at].hash) & mask;
        if (from_home >= ((at - hole) & mask)) {
            index->slots[hole] = index->slots[at];
            hole = at;
        }
    }
    index->slots[hole] = (struct hash_slot){0};
    index->count--;
}

void hash_index_remove(struct hash_index *index, uint64_t hash, uint32_t position)
{
    struct hash_probe probe = hash_index_probe(index, hash);
    for (uint32_t at; hash_probe_next(&probe, &at);) {
        if (at == position) {
            close_hole(index, (probe.slot - 1) & (index->capacity - 1));
            return;
        }
    }
}

void hash_index_deinit(struct hash_index *index)
{
    free(index->slots);
    *index = (struct hash_index){0};
}

uint32_t hash_index_intern(struct hash_index *index, const void *items, size_t count,
                           const void *item, size_t item_size)
{
    uint64_t hash = hash_bytes(item, item_size);
    struct hash_probe probe = hash_index_probe(index, hash);
    for (uint32_t at; hash_probe_next(&probe, &at);)
        if (memcmp((const char *)items + at * item_size, item, item_size) == 0)
            return at;
    hash_index_add(index, hash, (uint32_t)count);
    return (uint32_t)count;
}

static uint64_t hash_key(uint64_t key)
{
    return hash_pair(0, key);
}

static struct map_entry *find_entry(const struct map *map, uint64_t key)
{
    struct hash_probe probe = hash_index_probe(&map->index, hash_key(key));
    for (uint32_t at; hash_probe_next(&probe, &at);)
        if (map->entries.items[at].key == key)
            return &map->entries.items[at];
    return NULL;
}

uint64_t *map_find(const struct map *map, uint64_t key)
{
    struct map_entry *entry = find_entry(map, key);
    return entry ? &entry->value : NULL;
}

uint64_t *map_slot(struct map *map, uint64_t key)
{
    uint64_t *value = map_find(map, key);
    if (value)
        return value;
    hash_index_add(&map->index, hash_key(key), (uint32_t)map->entries.count);
    VEC_PUSH(&map->entries, {.key = key});
    return &VEC_LAST(&map->entries).value;
}

void map_remove(struct map *map, uint64_t key)
{
    struct map_entry *entry = find_entry(map, key);
    if (!entry)
        return;
    uint32_t position = (uint32_t)(entry - map->entries.items);
    uint32_t last = (uint32_t)--map->entries.count;
    hash_index_remove(&map->index, hash_key(key), position);
    if (position == last)
        return;
    *entry = map->entries.items[last];
    hash_index_remove(&map->index, hash_key(entry->key), last);
    hash_index_add(&map->index, hash_key(entry->key), position);
}

void map_deinit(struct map *map)
{
    vec_deinit(&map->entries);
    hash_index_deinit(&map->index);
}
