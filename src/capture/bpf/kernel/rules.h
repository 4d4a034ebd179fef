/* Looking up the rules that the host has paged in. */
#pragma once

#include "capture/bpf/kernel/maps.h"

enum {
    MAPPING_SEARCH_STEPS = 6,
    ROW_SEARCH_STEPS = 12
};

_Static_assert(EBPF_MAX_MAPPINGS == 1 << MAPPING_SEARCH_STEPS, "the search covers all mappings");
_Static_assert(EBPF_PAGE_SIZE == 1 << ROW_SEARCH_STEPS, "the search covers a row for each byte");
_Static_assert(UNWIND_RULE_UNCOVERED == 0, "a miss is a rule of all zeros");

/* `step` if a <= b, else 0. With a branch, the verifier would follow every path of a search. */
static __always_inline uint64_t step_if_at_most(uint64_t a, uint64_t b, uint64_t step)
{
    int64_t difference = (int64_t)(b - a);
    OPAQUE(difference);
    uint64_t is_above = difference >> 63;
    OPAQUE(is_above);
    return step & ~is_above;
}

static __always_inline const struct ebpf_mapping *find_mapping(const struct ebpf_space *space,
                                                               uint64_t address)
{
    uint64_t low = 0;
    uint64_t count = space->count;
    for (int step = 0; step < MAPPING_SEARCH_STEPS; step++) {
        uint64_t half = count / 2;
        uint64_t start = space->mappings[(low + half) % EBPF_MAX_MAPPINGS].start;
        low += step_if_at_most(start, address, half);
        count -= half;
    }
    const struct ebpf_mapping *mapping = &space->mappings[low % EBPF_MAX_MAPPINGS];
    return count && address >= mapping->start && address < mapping->end ? mapping : NULL;
}

static __always_inline uint64_t find_row(struct ebpf_page page, uint64_t offset)
{
    uint32_t low = page.first_row;
    uint32_t count = page.row_count;
    for (int step = 0; step < ROW_SEARCH_STEPS && count > 1; step++) {
        uint32_t half = count / 2;
        uint32_t middle = low + half;
        const ebpf_row *row = bpf_map_lookup_elem(&rows, &middle);
        if (!row)
            return 0;
        low += step_if_at_most(row->kind >> EBPF_ROW_KIND_BITS, offset, half);
        count -= half;
    }
    const union unwind_rule_bits *row = bpf_map_lookup_elem(&rows, &low);
    if (!row)
        return 0;
    union unwind_rule_bits found = {.bits = row->bits};
    found.rule.kind %= 1 << EBPF_ROW_KIND_BITS;
    return found.bits;
}

/* The bits of the rule at a runtime address. */
VERIFIED_ALONE uint64_t find_paged_rule(const struct ebpf_space *space, uint64_t address)
{
    const struct ebpf_mapping *mapping = space ? find_mapping(space, address) : NULL;
    if (!mapping)
        return 0;
    if (mapping->module == EBPF_MODULE_WITHOUT_RULES)
        return (union unwind_rule_bits){.rule.kind = UNWIND_RULE_FRAME_POINTER}.bits;
    uint64_t elf_address = address - mapping->bias;
    struct ebpf_page_key key = {mapping->module, elf_address / EBPF_PAGE_SIZE};
    const struct ebpf_page *page = bpf_map_lookup_elem(&pages, &key);
    return page ? find_row(*page, elf_address % EBPF_PAGE_SIZE) : 0;
}

/* The key's owner stands for one version of a space, so a cached rule cannot outlive that. */
static __always_inline volatile struct ebpf_cached_rule *cache_slot(uint64_t key)
{
    uint32_t index = unwind_key_slot(key, EBPF_RULE_CACHE_BITS);
    return bpf_map_lookup_elem(&rule_cache, &index);
}

/* The bits of the rule, or 0. */
static __always_inline uint64_t find_cached_rule(uint64_t key)
{
    volatile struct ebpf_cached_rule *slot = cache_slot(key);
    if (!slot)
        return 0;
    uint64_t bits = slot->rule;
    return (slot->check ^ bits) == key ? bits : 0;
}

static __always_inline struct unwind_rule find_rule(const struct ebpf_space *space, uint64_t owner,
                                                    uint64_t address)
{
    uint64_t key = unwind_rule_key(owner, address);
    union unwind_rule_bits found = {.bits = find_cached_rule(key)};
    if (found.bits)
        return found.rule;
    found.bits = find_paged_rule(space, address);
    volatile struct ebpf_cached_rule *slot = cache_slot(key);
    if (slot && found.bits) {
        slot->rule = found.bits;
        slot->check = key ^ found.bits;
    }
    return found.rule;
}
