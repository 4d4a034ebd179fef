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

/** unwind_table_rule(), through `cache` unless that is NULL. */
static inline struct unwind_rule
unwind_cached_rule(struct unwind_cache *cache, const struct unwind_table *table, uint64_t address)
{
    if (!cache)
        return unwind_table_rule(table, address);
    uint64_t key = unwind_rule_key(table->id, address);
    struct unwind_cache_slot *slot = &cache->slots[unwind_key_slot(key, UNWIND_CACHE_BITS)];
    union unwind_rule_bits found = {.bits = __atomic_load_n(&slot->rule, __ATOMIC_RELAXED)};
    if ((__atomic_load_n(&slot->check, __ATOMIC_RELAXED) ^ found.bits) != key) {
        found.rule = unwind_table_rule(table, address);
        __atomic_store_n(&slot->rule, found.bits, __ATOMIC_RELAXED);
        __atomic_store_n(&slot->check, key ^ found.bits, __ATOMIC_RELAXED);
    }
    return found.rule;
}

struct unwind_space {
    /* Finds the executable mapping that holds a runtime address. */
    bool (*find_module)(void *context, uint64_t address, struct unwind_module *module);
    void *context;
    struct unwind_cache *cache; /* optional, and worth a factor of ten */
};
