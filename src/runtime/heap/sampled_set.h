/*
 * The addresses of the sampled blocks that are alive. A counting filter in front of the set lets
 * nearly every free() pass with one load and no lock. No call may be re-entered by its thread.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SAMPLED_FILTER_BITS = 20,
    SAMPLED_BLOCK_SHIFT = 4, // blocks are 16 bytes apart, or more
};

extern _Atomic uint8_t sampled_filter[] __attribute__((visibility("hidden")));
/** Zero unless sampling, so that one counter then answers for all addresses. */
extern size_t sampled_filter_mask __attribute__((visibility("hidden")));

/** Neighbouring blocks get neighbouring counters, which keeps the filter in the cache. */
static inline _Atomic uint8_t *sampled_filter_counter(const void *block)
{
    uintptr_t index = (uintptr_t)block >> SAMPLED_BLOCK_SHIFT;
    return &sampled_filter[(index + (index >> SAMPLED_FILTER_BITS) * 61) & sampled_filter_mask];
}

static inline bool sampled_set_may_hold(const void *block)
{
    return atomic_load_explicit(sampled_filter_counter(block), memory_order_relaxed) != 0;
}

/** A set that `holds_all` stores nothing, and claims every address. */
void sampled_set_start(bool holds_all);

/** In the child: empties the set. */
void sampled_set_after_fork(void);

/** False without memory. */
bool sampled_set_add(const void *block);

/** False if the set did not hold it. */
bool sampled_set_remove(const void *block);
