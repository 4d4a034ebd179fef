#include "symbolize/dwarf_package.h"

#include <dwarf.h>

// DWARF 5, section 7.3.5.3. GNU's version 2, for DWARF 4, differs in two of its column numbers.
#define GNU_VERSION 2

static enum debug_section section_of_column(uint32_t column, uint32_t version)
{
    switch (column) {
    case DW_SECT_INFO:
        return DEBUG_INFO;
    case DW_SECT_ABBREV:
        return DEBUG_ABBREV;
    case DW_SECT_LINE:
        return DEBUG_LINE;
    case DW_SECT_STR_OFFSETS:
        return DEBUG_STR_OFFSETS;
    case DW_SECT_LOCLISTS:
        return version == GNU_VERSION ? DEBUG_LOC : DEBUG_LOCLISTS;
    case DW_SECT_RNGLISTS:
        return version == GNU_VERSION ? DEBUG_SECTION_COUNT : DEBUG_RNGLISTS;
    default:
        return DEBUG_SECTION_COUNT;
    }
}

/** Counts from 1; 0 if the unit is not there. */
static uint32_t find_row(struct cursor ids, struct cursor rows, uint64_t unit_id)
{
    while (cursor_left(&ids)) {
        uint32_t row = cursor_u32(&rows);
        if (cursor_u64(&ids) == unit_id && row)
            return row;
    }
    return 0;
}

bool dwarf_package_select(struct bytes index, uint64_t unit_id,
                          struct bytes sections[DEBUG_SECTION_COUNT])
{
    struct cursor in = cursor_over(index.data, index.size);
    uint32_t version = cursor_u32(&in);
    uint64_t row_size = cursor_u32(&in) * sizeof(uint32_t);
    uint32_t unit_count = cursor_u32(&in);
    uint32_t slot_count = cursor_u32(&in);
    struct cursor ids = cursor_slice(&in, slot_count * sizeof(uint64_t));
    uint32_t row = find_row(ids, cursor_slice(&in, slot_count * sizeof(uint32_t)), unit_id);
    struct cursor columns = cursor_slice(&in, row_size);
    struct cursor offsets = cursor_slice(&in, unit_count * row_size);
    struct cursor sizes = cursor_slice(&in, unit_count * row_size);
    if (in.failed || row == 0 || row > unit_count)
        return false;

    cursor_seek(&offsets, (row - 1) * row_size);
    cursor_seek(&sizes, (row - 1) * row_size);
    while (cursor_left(&columns)) {
        enum debug_section kind = section_of_column(cursor_u32(&columns), version);
        uint32_t offset = cursor_u32(&offsets);
        uint32_t size = cursor_u32(&sizes);
        if (kind == DEBUG_SECTION_COUNT)
            continue;
        struct cursor whole = cursor_over(sections[kind].data, sections[kind].size);
        cursor_seek(&whole, offset);
        struct cursor part = cursor_slice(&whole, size);
        sections[kind] = (struct bytes){part.data, part.size};
    }
    return true;
}
