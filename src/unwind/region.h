/* The search that tells what describes an address of a table. Private to this folder. */
#pragma once

#include "unwind/entry.h"
#include "unwind/go_table.h"

struct unwind_region {
    enum {
        REGION_GAP,
        REGION_ENTRY,
        REGION_GO
    } kind;
    uint64_t start; /* ELF addresses: [start, end) holds the address sought */
    uint64_t end;
    union {
        struct cfi_entry entry;
        struct go_function go;
    };
};

void unwind_region_find(const struct unwind_table *table, uint64_t address,
                        struct unwind_region *region);
