#include "symbolize/line_index.h"

#include "base/hash.h"
#include "symbolize/unit_compile.h"

// A unit's table is cached under the unit's offset, which is never this.
#define UNIT_LIST_BLOCK 0

struct loaded_unit {
    struct unit_table table;
    void *owned_block;
};

struct line_index {
    struct debug_source source;
    struct block_cache *cache;
    struct debug_reader *reader; // opened on the first miss
    bool has_listed_units;
    unit_range_vec ranges;
    VEC(struct loaded_unit) units;
    struct map unit_numbers; // a unit's offset to its position in `units`, plus 1
    u32_vec unit_of_range;   // the same for each of `ranges`, or 0 until it is first used
    const struct unit_range *last_range; // the next address is often in it too
};

static struct debug_reader *reader_of(struct line_index *index)
{
    if (!index->reader)
        index->reader = debug_reader_create(&index->source, false);
    return index->reader;
}

static void keep(struct line_index *index, uint64_t number, const void *block, size_t size)
{
    if (size && !elf_file_changed(index->source.dwarf))
        block_cache_put(index->cache, number, (struct bytes){block, size});
}

static void list_units(struct line_index *index)
{
    if (index->has_listed_units)
        return;
    index->has_listed_units = true;
    const struct debug_source *source = &index->source;
    unit_range_vec *ranges = &index->ranges;
    struct bytes block;
    if (block_cache_get(index->cache, UNIT_LIST_BLOCK, &block)) {
        VEC_RESIZE(ranges, block.size / sizeof(*ranges->items));
        memcpy(ranges->items, block.data, ranges->count * sizeof(*ranges->items));
    } else {
        debug_reader_list_units(reader_of(index), ranges);
        if (!elf_file_section_problem(source->dwarf))
            keep(index, UNIT_LIST_BLOCK, ranges->items, ranges->count * sizeof(*ranges->items));
    }
    VEC_RESIZE(&index->unit_of_range, ranges->count);
}

struct line_index *line_index_create(const struct debug_source *source, struct block_cache *cache)
{
    struct line_index *index = xcalloc(1, sizeof(*index));
    index->source = *source;
    index->cache = cache;
    return index;
}

void line_index_destroy(struct line_index *index)
{
    if (!index)
        return;
    VEC_EACH (unit, &index->units)
        free(unit->owned_block);
    vec_deinit(&index->units);
    vec_deinit(&index->ranges);
    map_deinit(&index->unit_numbers);
    debug_reader_destroy(index->reader);
    vec_deinit(&index->unit_of_range);
    free(index);
}

static struct loaded_unit load_unit(struct line_index *index, uint64_t offset)
{
    struct loaded_unit loaded = {0};
    struct bytes block;
    if (!block_cache_get(index->cache, offset, &block)) {
        CLEANUP(debug_unit_deinit) struct debug_unit unit = {0};
        CLEANUP(buffer_deinit) struct buffer compiled = {0};
        if (!debug_unit_init(&unit, reader_of(index), offset))
            return loaded;
        unit_compile(&unit, &compiled);
        if (unit.is_whole)
            keep(index, offset, compiled.data, compiled.size);
        loaded.owned_block = xmemdup(compiled.data, compiled.size);
        block = (struct bytes){loaded.owned_block, compiled.size};
    }
    unit_table_view(&loaded.table, block);
    return loaded;
}

static uint32_t unit_number(struct line_index *index, uint64_t offset)
{
    uint64_t *number = map_slot(&index->unit_numbers, offset);
    if (!*number) {
        VEC_PUSH(&index->units, load_unit(index, offset));
        *number = index->units.count;
    }
    return (uint32_t)*number;
}

static const struct unit_table *table_of(struct line_index *index, const struct unit_range *range)
{
    uint32_t *number = &index->unit_of_range.items[range - index->ranges.items];
    if (!*number)
        *number = unit_number(index, range->unit);
    return &index->units.items[*number - 1].table;
}

void line_index_lookup(struct line_index *index, uint64_t address, raw_frame_vec *frames)
{
    list_units(index);
    const struct unit_range *range = index->last_range;
    if (!range || address < range->start || address >= range->end)
        range = index->last_range = unit_ranges_find(&index->ranges, address);
    if (range)
        unit_table_lookup(table_of(index, range), address, frames);
}

void line_index_each_inlined(struct line_index *index,
                             void (*visit)(void *context, const char *name), void *context)
{
    list_units(index);
    VEC_EACH (range, &index->ranges)
        table_of(index, range);
    VEC_EACH (unit, &index->units) {
        for (uint32_t scope = 0; scope < unit->table.header.scope_count; scope++) {
            if (unit->table.scopes[scope].parent)
                visit(context, unit_table_scope_name(&unit->table, scope));
        }
    }
}

const char *line_index_problem(const struct line_index *index)
{
    return index->reader ? debug_reader_problem(index->reader) : NULL;
}
