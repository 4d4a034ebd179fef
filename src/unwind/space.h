/* What a walk needs to know about the code of the profiled process. */
#pragma once

#include "unwind/table.h"

/** One executable mapping. */
struct unwind_module {
    uint64_t start; /* runtime addresses: [start, end) */
    uint64_t end;
    uint64_t bias;                    /* runtime address minus ELF address */
    const struct unwind_table *table; /* NULL for JIT code and unreadable files */
};

enum {
    UNWIND_CACHE_BITS = 13
};

/**
 * Recently used rules, by table and ELF address, so one cache serves all processes and never goes
 * stale. All zero is empty. Threads and signal handlers may share one without a lock.
 */
struct unwind_cache {
    struct unwind_cache_slot {
        uint64_t check; /* key ^ rule: a torn slot matches no key */
        uint64_t rule;
    } slots[1 << UNWIND_CACHE_BITS];
};

struct unwind_space {
    /* Finds the executable mapping that holds a runtime address. */
    bool (*find_module)(void *context, uint64_t address, struct unwind_module *module);
    void *context;
    struct unwind_cache *cache; /* optional, and worth a factor of ten */
};
