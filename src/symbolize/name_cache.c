/* A block is a count, that many entries, and their strings. Each run adds blocks of its own. */
#include "symbolize/name_cache.h"

#define FULL_BLOCK_SIZE MIB

/** The strings are offsets. At 0 is an empty one. */
struct stored_name {
    uint64_t key;
    uint32_t name;
    uint32_t linkage_name;
    uint32_t clone_suffix;
    uint32_t unused;
};

struct block_writer {
    VEC(struct stored_name) entries;
    struct buffer strings;
};

void name_cache_load_block(struct bytes block, struct demangler *demangler)
{
    struct cursor in = cursor_over(block.data, block.size);
    uint64_t count = (uint32_t)cursor_u64(&in);
    const struct stored_name *entries = (const void *)cursor_take(&in, count * sizeof(*entries));
    size_t size = cursor_left(&in);
    const char *strings = (const char *)cursor_take(&in, size);
    if (in.failed || !size || strings[size - 1] != '\0')
        return;
    for (const struct stored_name *entry = entries; entry < entries + count; entry++) {
        if (entry->name >= size || entry->linkage_name >= size || entry->clone_suffix >= size)
            continue;
        demangler_learn(
            demangler,
            (struct known_name){
                .key = entry->key,
                .name = strings + entry->name,
                .linkage_name = entry->linkage_name ? strings + entry->linkage_name : NULL,
                .clone_suffix = strings + entry->clone_suffix,
            });
    }
}

void name_cache_load(struct block_cache *cache, struct demangler *demangler)
{
    struct bytes block;
    for (uint64_t number = FIRST_NAMES_BLOCK; block_cache_get(cache, number, &block); number++)
        name_cache_load_block(block, demangler);
}

static uint32_t add_string(struct block_writer *writer, const char *text)
{
    if (!writer->strings.size)
        buffer_append_char(&writer->strings, '\0');
    if (!text || !*text)
        return 0;
    size_t offset = writer->strings.size;
    buffer_append(&writer->strings, text, strlen(text) + 1);
    return (uint32_t)offset;
}

static void flush(struct block_writer *writer, struct block_cache *cache, uint64_t number)
{
    uint64_t count = writer->entries.count;
    CLEANUP(buffer_deinit) struct buffer block = {0};
    buffer_append(&block, &count, sizeof(count));
    buffer_append(&block, writer->entries.items, count * sizeof(struct stored_name));
    buffer_append(&block, writer->strings.data, writer->strings.size);
    if (count)
        block_cache_put(cache, number, (struct bytes){(const uint8_t *)block.data, block.size});
    writer->entries.count = writer->strings.size = 0;
}

void name_cache_save(struct block_cache *cache, const struct demangler *demangler)
{
    uint64_t number = FIRST_NAMES_BLOCK;
    while (block_cache_has(cache, number))
        number++;
    struct block_writer writer = {0};
    VEC_EACH (known, &demangler->known) {
        if (!cache || !known->is_worth_keeping)
            continue;
        struct stored_name entry = {.key = known->key, .name = add_string(&writer, known->name)};
        entry.linkage_name = add_string(&writer, known->linkage_name);
        entry.clone_suffix = add_string(&writer, known->clone_suffix);
        VEC_PUSH(&writer.entries, entry);
        if (writer.strings.size >= FULL_BLOCK_SIZE)
            flush(&writer, cache, number++);
    }
    flush(&writer, cache, number);
    vec_deinit(&writer.entries);
    buffer_deinit(&writer.strings);
}
