/* Building and searching a table's two indexes: the file's own, and ours for what that omits. */
#include "unwind/region.h"

#include <dwarf.h>

enum {
    HEADER_VERSION = 1
};

/* A pair of .eh_frame_hdr's table; both are relative to the start of that section. */
struct search_pair {
    int32_t code;
    int32_t entry;
};

static size_t find_search_table(const struct unwind_bytes *header, const uint8_t **pairs)
{
    struct cfi_reader in = cfi_reader_at(header, 0);
    uint8_t version = cfi_byte(&in);
    uint8_t frame_encoding = cfi_byte(&in);
    uint8_t count_encoding = cfi_byte(&in);
    uint8_t pair_encoding = cfi_byte(&in);
    cfi_pointer(&in, frame_encoding);
    uint64_t count = cfi_pointer(&in, count_encoding);
    if (in.failed || version != HEADER_VERSION ||
        pair_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
        count > (in.end - in.offset) / sizeof(struct search_pair))
        return 0;
    *pairs = header->data + in.offset;
    return count;
}

/* Adds a section's entries to `index`, as far as they fit, and returns the new count of all. */
static size_t list_section(const struct unwind_bytes *section, bool is_debug_frame,
                           struct unwind_index_entry *index, size_t capacity, size_t count)
{
    uint64_t offset = 0;
    do {
        struct cfi_entry entry;
        /* Linkers leave the entries of discarded functions at address 0. */
        if (!cfi_entry_parse(section, is_debug_frame, offset, &entry) || entry.start == 0)
            continue;
        if (count < capacity)
            index[count] =
                (struct unwind_index_entry){entry.start, (uint32_t)offset, is_debug_frame};
        count++;
    } while (cfi_entry_skip(section, &offset) && offset <= INT32_MAX);
    return count;
}

static size_t list_entries(const struct unwind_sections *sections, struct unwind_index_entry *index,
                           size_t capacity)
{
    const uint8_t *pairs;
    size_t count = 0;
    if (find_search_table(&sections->eh_frame_hdr, &pairs) == 0)
        count = list_section(&sections->eh_frame, false, index, capacity, count);
    return list_section(&sections->debug_frame, true, index, capacity, count);
}

size_t unwind_index_length(const struct unwind_sections *sections)
{
    return list_entries(sections, NULL, 0);
}

static void sift_down(struct unwind_index_entry *heap, size_t count, size_t parent)
{
    struct unwind_index_entry sinking = heap[parent];
    for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
        child += child + 1 < count && heap[child + 1].start > heap[child].start;
        if (heap[child].start <= sinking.start)
            break;
        heap[parent] = heap[child];
    }
    heap[parent] = sinking;
}

/* Heapsort, because qsort() allocates. */
static void sort_index(struct unwind_index_entry *index, size_t count)
{
    for (size_t parent = count / 2; parent-- > 0;)
        sift_down(index, count, parent);
    while (count-- > 1) {
        struct unwind_index_entry highest = index[0];
        index[0] = index[count];
        index[count] = highest;
        sift_down(index, count, 0);
    }
}

void unwind_table_init(struct unwind_table *table, const struct unwind_sections *sections,
                       struct unwind_index_entry *index, size_t index_length)
{
    static uint32_t last_id;
    *table = (struct unwind_table){
        .sections = *sections,
        .id = __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED),
        .index = index,
    };
    table->search_count = find_search_table(&sections->eh_frame_hdr, &table->search_table);
    if (!index)
        return;
    size_t count = list_entries(sections, index, index_length);
    table->index_count = count < index_length ? count : index_length;
    sort_index(index, table->index_count);
}

typedef struct unwind_index_entry listed_fn(const struct unwind_table *table, size_t position);

static struct unwind_index_entry listed_by_file(const struct unwind_table *table, size_t position)
{
    struct search_pair pair;
    memcpy(&pair, table->search_table + position * sizeof(pair), sizeof(pair));
    uint64_t base = table->sections.eh_frame_hdr.address;
    uint64_t offset = base + (uint64_t)pair.entry - table->sections.eh_frame.address;
    return (struct unwind_index_entry){base + (uint64_t)pair.code, (uint32_t)offset, false};
}

static struct unwind_index_entry listed_by_us(const struct unwind_table *table, size_t position)
{
    return table->index[position];
}

/* Finds the entry that covers `address`, or else narrows the gap around it. */
static inline bool search(const struct unwind_table *table, listed_fn *listed, size_t count,
                          uint64_t address, struct unwind_region *region)
{
    size_t next = 0;
    while (next < count) {
        size_t middle = next + (count - next) / 2;
        uint64_t start = listed(table, middle).start;
        if (start <= address) {
            next = middle + 1;
        } else {
            count = middle;
            region->end = start < region->end ? start : region->end;
        }
    }
    if (next == 0)
        return false;
    struct unwind_index_entry found = listed(table, next - 1);
    const struct unwind_sections *sections = &table->sections;
    struct cfi_entry *entry = &region->entry;
    if (!cfi_entry_parse(found.in_debug_frame ? &sections->debug_frame : &sections->eh_frame,
                         found.in_debug_frame, found.offset, entry) ||
        entry->start > address)
        return false;
    if (entry->end <= address) {
        region->start = entry->end > region->start ? entry->end : region->start;
        return false;
    }
    region->start = entry->start;
    region->end = entry->end;
    return true;
}

void unwind_region_find(const struct unwind_table *table, uint64_t address,
                        struct unwind_region *region)
{
    bool is_go = go_function_find(&table->sections, address, &region->go);
    region->start = is_go ? region->go.start : 0;
    region->end = region->go.end;
    if (is_go)
        region->kind = REGION_GO;
    else if (search(table, listed_by_file, table->search_count, address, region) ||
             search(table, listed_by_us, table->index_count, address, region))
        region->kind = REGION_ENTRY;
    else
        region->kind = REGION_GAP;
}
