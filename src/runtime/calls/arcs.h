/*
 * Counts calls. Each thread has a private index from (caller, callee) to counters of its own in the
 * channel, so counting needs no atomic operation, loses nothing to races, and survives a crash.
 * A thread that ends passes its index on to a later one. Async-signal-safe.
 */
#pragma once

// The layout of the structures below, for mcount_x86_64.S.
#define ARC_CALLER 0
#define ARC_CALLEE 8
#define ARC_COUNTER 16
#define ARC_SIZE 32
#define ARC_INDEX_MASK 0
#define ARC_INDEX_ARCS 32
#define ARC_HASH_FACTOR 0x61c88647
#define ARC_HASH_SHIFT 16

#ifndef __ASSEMBLER__

#include "runtime/system.h"

struct arc {
    _Alignas(ARC_SIZE) uint64_t caller; // 0 in an empty slot
    uint64_t callee;
    uint64_t *counter;
};

/** Open addressing with linear probing, at most a quarter full. */
struct arc_index {
    uint64_t offset_mask; // of a slot's offset in bytes
    uint64_t count;
    struct arc arcs[];
};

/** The calling thread's. Never NULL, and never unmapped. */
extern PER_THREAD struct arc_index *arc_index __attribute__((visibility("hidden")));

void arcs_start(void);

/** Counts one call, between two lookup addresses. */
void arcs_count(uint64_t caller, uint64_t callee);

/** `size` bytes, always the same, that last as long as the calling thread; or NULL. */
void *arcs_thread_memory(size_t size);

/** After dlclose(): calls at the same addresses will be another library's. */
void arcs_forget_unloaded(void);

/** In the child, whose counters start afresh. */
void arcs_after_fork(void);

#endif
