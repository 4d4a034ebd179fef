#include "record/address_space.h"

#include <string.h>

#include "capture/procfs.h"

/** The position of the first mapping that ends after `address`. */
static size_t first_ending_after(const struct address_space *space, uint64_t address)
{
    size_t low = 0, high = space->mappings.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (space->mappings.items[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
    size_t at = first_ending_after(space, address);
    bool found = at < space->mappings.count && space->mappings.items[at].start <= address;
    return found ? &space->mappings.items[at] : NULL;
}

static void insert(struct address_space *space, struct mapping mapping)
{
    size_t count = space->mappings.count;
    VEC_RESERVE(&space->mappings, count + 2);
    struct mapping *items = space->mappings.items;
    size_t first = first_ending_after(space, mapping.start), last = first;
    while (last < count && items[last].start < mapping.end)
        last++;

    // What sticks out at either side of the new mapping stays.
    struct mapping pieces[3];
    size_t piece_count = 0;
    if (first < last && items[first].start < mapping.start) {
        pieces[piece_count] = items[first];
        pieces[piece_count++].end = mapping.start;
    }
    pieces[piece_count++] = mapping;
    if (first < last && items[last - 1].end > mapping.end) {
        pieces[piece_count] = items[last - 1];
        pieces[piece_count++].start = mapping.end;
    }
    memmove(items + first + piece_count, items + last, (count - last) * sizeof(*items));
    memcpy(items + first, pieces, piece_count * sizeof(*items));
    space->mappings.count = count - (last - first) + piece_count;
    space->version++;
}

void address_space_map(struct address_space *space, struct code_files *files,
                       const struct raw_mapping *mapping, const struct mapping_owner *owner,
                       uint64_t time_ns)
{
    if (mapping->start >= mapping->end)
        return;
    struct code_file *file = code_files_get(files, mapping, owner);
    uint64_t bias = code_file_bias(file, mapping);
    const struct mapping *old = address_space_find(space, mapping->start);
    if (!old || old->file != file || old->bias != bias || old->end < mapping->end)
        insert(space, (struct mapping){mapping->start, mapping->end, bias, time_ns, file});
}

struct loading {
    struct address_space *space;
    struct code_files *files;
    struct mapping_owner owner;
    enum address_space_load mode;
    uint64_t time_ns;
};

static void load_mapping(void *context, const struct raw_mapping *mapping)
{
    const struct loading *loading = context;
    if (loading->mode == LOAD_GAPS_ONLY && address_space_find(loading->space, mapping->start) &&
        address_space_find(loading->space, mapping->end - 1))
        return;
    address_space_map(loading->space, loading->files, mapping, &loading->owner, loading->time_ns);
}

bool address_space_load(struct address_space *space, struct code_files *files, pid_t pid,
                        enum address_space_load mode, uint64_t time_ns)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct loading loading = {space, files, {pid, proc_read_maps(pid, &text)}, mode, time_ns};
    if (loading.owner.tid)
        proc_parse_maps(text.data, load_mapping, &loading);
    return loading.owner.tid;
}

static bool find_module(void *space, uint64_t address, struct unwind_module *module)
{
    const struct mapping *mapping = address_space_find(space, address);
    if (mapping)
        *module = (struct unwind_module){mapping->start, mapping->end, mapping->bias,
                                         code_file_table(mapping->file)};
    return mapping;
}

struct unwind_space address_space_for_unwinding(struct address_space *space,
                                                struct unwind_cache *cache)
{
    return (struct unwind_space){find_module, space, cache};
}

void address_space_copy(struct address_space *to, const struct address_space *from)
{
    address_space_deinit(to);
    VEC_RESERVE(&to->mappings, from->mappings.count);
    VEC_EACH (mapping, &from->mappings)
        VEC_PUSH(&to->mappings, *mapping);
}

void address_space_deinit(struct address_space *space)
{
    vec_deinit(&space->mappings);
    space->version++;
}
