/* The index of a .dwp file, which says what part of each section belongs to each split unit. */
#pragma once

#include "symbolize/dwarf_view.h"

/** Narrows a package's `sections` to one unit's parts. `index` is its .debug_cu_index. */
bool dwarf_package_select(struct bytes index, uint64_t unit_id,
                          struct bytes sections[DEBUG_SECTION_COUNT]);
