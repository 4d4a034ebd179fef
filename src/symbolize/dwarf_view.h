/*
 * A libdw handle over sections that we chose and decompressed. Given a whole file, libdw would
 * decompress every section whether needed or not, fail on zstd, and open the paths that it names.
 */
#pragma once

#include "base/cursor.h"
#include "binary/elf_file.h"

#include <elfutils/libdw.h>

enum debug_section {
    DEBUG_INFO,
    DEBUG_ABBREV,
    DEBUG_STR,
    DEBUG_LINE_STR,
    DEBUG_STR_OFFSETS,
    DEBUG_ADDR,
    DEBUG_RANGES,
    DEBUG_RNGLISTS,
    DEBUG_LINE,
    DEBUG_SECTIONS_FOR_NAMES,
    DEBUG_LOC = DEBUG_SECTIONS_FOR_NAMES,
    DEBUG_LOCLISTS,
    DEBUG_TYPES,
    DEBUG_SECTION_COUNT,
};

/** Starts zeroed. Load or set `sections`, which are borrowed, then open it. */
struct dwarf_view {
    struct bytes sections[DEBUG_SECTION_COUNT];
    bool is_split; // the sections are those of a .dwo file
    Dwarf *dwarf;
    Elf *elf;
    struct stand_in_file *file;
};

/** Takes the first `count` kinds of section from `elf`. */
void dwarf_view_load(struct dwarf_view *view, struct elf_file *elf, size_t count);
bool dwarf_view_open(struct dwarf_view *view);
void dwarf_view_deinit(struct dwarf_view *view);
