#include "format/code_map.h"

#include "base/text.h"
#include "profile/facts.h"
#include "record/naming.h"

struct code_map_file {
    string_id path, build_id;
    uint64_t code_size; // as the kernel mapped it; 0 if not known
    bool sought;
    struct elf_file *elf;
    module_id module;
};

void code_map_deinit(struct code_map *map)
{
    VEC_EACH (file, &map->files)
        elf_file_destroy(file->elf);
    vec_deinit(&map->files);
    vec_deinit(&map->ranges);
    map_deinit(&map->file_ends);
}

struct code_range code_map_add(struct code_map *map, struct code_range range)
{
    uint64_t *end = map_slot(&map->file_ends, pair_key(range.path, range.build_id));
    if (!*end) {
        VEC_PUSH(&map->files, {.path = range.path, .build_id = range.build_id});
        *end = map->files.count;
    }
    range.file = (uint32_t)*end - 1;
    if (range.from_kernel)
        map->files.items[range.file].code_size += range.end - range.start;
    VEC_PUSH(&map->ranges, range);
    return range;
}

bool code_map_add_line(struct code_map *map, struct span line)
{
    struct code_range range = {0};
    struct span bounds = span_take_word(&line), start, end;
    bool is_short = span_take_suffix(&bounds, ":");
    if (!span_split(bounds, "-", &start, &end) || !span_hex_to_u64(start, &range.start) ||
        !span_hex_to_u64(end, &range.end))
        return false;
    if (is_short) {
        struct span path, offset;
        if (span_split_last(line, " (@", &path, &offset) &&
            span_hex_to_u64(span_take_field(&offset, ')'), &range.file_offset))
            line = path;
    } else {
        bool is_code = span_contains(span_take_word(&line), "x");
        if (!span_hex_to_u64(span_take_word(&line), &range.file_offset))
            return false;
        span_take_word(&line); // the device
        span_take_word(&line); // the inode
        if (!is_code)
            return true;
        range.from_kernel = true;
    }
    range.path = reading_string(map->reading, line);
    if (range.path)
        code_map_add(map, range);
    return true;
}

static uint64_t code_size_in_pages_of(const struct elf_file *elf, uint64_t page)
{
    size_t count;
    const struct elf_segment *segments = elf_file_segments(elf, &count);
    uint64_t size = 0;
    for (size_t i = 0; i < count; i++)
        if (segments[i].executable)
            size +=
                (segments[i].file_offset % page + segments[i].file_size + page - 1) / page * page;
    return size;
}

/** Without a build ID, the size of the code is all there is to tell one build from another. */
static bool is_same_build(const struct code_map *map, const struct code_map_file *file,
                          const struct elf_file *elf)
{
    static const uint64_t page_sizes[] = {4 * KIB, 16 * KIB, 64 * KIB};
    if (file->build_id && *elf_file_build_id(elf))
        return text_equal(profile_text(map->reading->profile, file->build_id),
                          elf_file_build_id(elf));
    for (size_t i = 0; i < ARRAY_SIZE(page_sizes); i++)
        if (file->code_size == code_size_in_pages_of(elf, page_sizes[i]))
            return true;
    return !file->code_size;
}

static struct code_map_file *file_standing_for(struct code_map *map, const struct elf_file *elf)
{
    const struct profile *profile = map->reading->profile;
    VEC_EACH (file, &map->files)
        if (file->build_id
                ? text_equal(profile_text(profile, file->build_id), elf_file_build_id(elf))
                : text_equal(path_basename(profile_text(profile, file->path)),
                             path_basename(elf_file_path(elf))))
            return file;
    VEC_RESIZE(&map->files, MAX(map->files.count, 1));
    return map->files.items;
}

static int compare_ranges(const void *left, const void *right)
{
    return COMPARE(((const struct code_range *)left)->start,
                   ((const struct code_range *)right)->start);
}

struct error *code_map_seal(struct code_map *map)
{
    struct reading *reading = map->reading;
    VEC_SORT(&map->ranges, compare_ranges);
    const char *binary = reading->options->binary;
    if (binary && reading->may_open_files) {
        CLEANUP(elf_file_destroy_p) struct elf_file *elf = NULL;
        TRY(error_wrap(elf_file_open(binary, &elf), "--binary"));
        map->binary = file_standing_for(map, elf);
        if (!is_same_build(map, map->binary, elf))
            return error_new(ERROR_USAGE, "--binary: %s is not the build of %s that was profiled",
                             binary, profile_text(reading->profile, map->binary->path));
        map->binary->path = profile_string(reading->profile, binary);
        map->binary->elf = TAKE(elf);
    }
    if (map->files.count && map->files.items[0].path)
        profile_set_fact(reading->profile, FACT_EXECUTABLE,
                         profile_text(reading->profile, map->files.items[0].path));
    return NULL;
}

const struct code_range *code_map_find(const struct code_map *map, uint64_t address)
{
    size_t low = 0, high = map->ranges.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (map->ranges.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < map->ranges.items[low - 1].end ? &map->ranges.items[low - 1] : NULL;
}

static struct debug_search search_of(const struct reading *reading)
{
    struct debug_search search = {.root_fd = NO_TARGET_ROOT};
    if (reading->options->debug)
        search.options = *reading->options->debug;
    return search;
}

static void seek_file(struct code_map *map, struct code_map_file *file)
{
    struct reading *reading = map->reading;
    const char *path = profile_text(reading->profile, file->path);
    file->sought = true;
    if (!file->elf && reading->may_open_files && *path && *path != '[') {
        struct debug_search search = search_of(reading);
        file->elf =
            debug_search_binary(&search, path, profile_text(reading->profile, file->build_id));
        if (file->elf && !is_same_build(map, file, file->elf))
            elf_file_destroy(TAKE(file->elf));
        if (!file->elf)
            profile_warn(reading->profile,
                         "%s shows as offsets, because that build of it is not on this machine.%s",
                         path, file == map->files.items ? " Name it with --binary." : "");
    }
    // A missing file's addresses are offsets. With its build ID they would later be named wrongly.
    file->module =
        reading_module(reading, span_of(path), file->elf ? elf_file_build_id(file->elf) : "");
}

location_id code_map_location(struct code_map *map, const struct code_range *range,
                              uint64_t address)
{
    struct profile *profile = map->reading->profile;
    struct elf_addr linked = {address};
    uint64_t offset;
    struct code_map_file *file = range ? &map->files.items[range->file] : map->binary;
    if (!file || (!range && !elf_file_address_to_offset(file->elf, linked, &offset)))
        return profile_location_at(profile, 0, address);
    if (!file->sought)
        seek_file(map, file);
    if (range && file->module) {
        offset = address - range->start + range->file_offset;
        // A range from 0 stands for addresses that are those of the file already.
        if (!file->elf || !range->start || !elf_file_offset_to_address(file->elf, offset, &linked))
            linked.value = offset;
    }
    return profile_location_at(profile, file->module, linked.value);
}

bool code_map_bytes(struct code_map *map, const struct code_range *range, location_id location,
                    struct elf_section *bytes)
{
    const struct elf_file *elf = map->files.items[range->file].elf;
    struct elf_addr address = {map->reading->profile->locations.items[location].address};
    return elf && elf_file_bytes_at(elf, address, bytes);
}

void name_module_from(struct reading *reading, module_id module, struct elf_file *elf)
{
    struct debug_search search = search_of(reading);
    CLEANUP(symbolizer_destroy_p) struct symbolizer *symbolizer = symbolizer_create(elf, &search);
    naming_name_module(reading->profile, module, symbolizer);
}

void code_map_name_locations(struct code_map *map)
{
    VEC_EACH (file, &map->files)
        if (file->sought && file->elf)
            name_module_from(map->reading, file->module, file->elf);
}
