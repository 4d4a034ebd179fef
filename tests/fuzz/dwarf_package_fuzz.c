/* The input is the index of a .dwp file, and also each of its sections. */
#include "fuzz.h"

#include "symbolize/dwarf_package.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes sections[DEBUG_SECTION_COUNT];
    for (size_t kind = 0; kind < DEBUG_SECTION_COUNT; kind++)
        sections[kind] = (struct bytes){data, size};
    dwarf_package_select((struct bytes){data, size}, 1, sections);
    for (size_t kind = 0; kind < DEBUG_SECTION_COUNT; kind++) {
        struct bytes part = sections[kind];
        if (part.size && (part.data < data || part.size > (size_t)(data + size - part.data)))
            abort();
    }
    return 0;
}
