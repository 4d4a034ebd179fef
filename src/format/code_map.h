/** Names for the addresses of a process that is known only by a list of its mappings. */
#pragma once

#include "binary/debug_search.h"
#include "format/reading.h"

struct code_range {
    uint64_t start, end, file_offset;
    string_id path, build_id;
    bool from_kernel; // its bounds are those of /proc/PID/maps, so they can tell builds apart
    uint32_t file;    // set by code_map_add()
};

struct code_map_file;

/** Set `reading` and zero the rest. Add every range before the first look-up. */
struct code_map {
    struct reading *reading;
    VEC(struct code_range) ranges;
    VEC(struct code_map_file) files; // the first is the program
    struct map file_ends;            // by path and build ID
    struct code_map_file *binary;    // the one that --binary stands for
};

void code_map_deinit(struct code_map *map);

/** Returns the range with its `file` set. */
struct code_range code_map_add(struct code_map *map, struct code_range range);

/** Adds a line of /proc/PID/maps, or of its short form "START-END: PATH". False for other text. */
bool code_map_add_line(struct code_map *map, struct span line);

/** Ends the adding, and opens --binary. */
MUST_USE struct error *code_map_seal(struct code_map *map);

/** The range that holds `address`, or NULL. */
const struct code_range *code_map_find(const struct code_map *map, uint64_t address);

/** The location, not yet named, of an address in `range`, which may be NULL. */
location_id code_map_location(struct code_map *map, const struct code_range *range,
                              uint64_t address);

/** The bytes at a location, if its file is at hand. */
bool code_map_bytes(struct code_map *map, const struct code_range *range, location_id location,
                    struct elf_section *bytes);

/** Names the locations that have been handed out. */
void code_map_name_locations(struct code_map *map);

/** Names the locations of one module from its file. */
void name_module_from(struct reading *reading, module_id module, struct elf_file *elf);
