/*
 * Chooses which allocations to record, and sends them and their ends to the recorder.
 *
 * Each thread counts bytes down to a point drawn from an exponential distribution, so a block of
 * `size` bytes is taken with probability 1 - exp(-(size + 1) / interval), whatever came before it.
 * The extra byte gives empty blocks a chance. The recorder divides by that probability.
 *
 *     if (heap_skips(size) || !heap_begin(size))
 *         return allocate(size);
 *     return heap_end(allocate(size), size, __builtin_return_address(0));
 */
#pragma once

#include "channel/protocol.h"
#include "runtime/heap/sampled_set.h"
#include "runtime/system.h"

extern PER_THREAD uint64_t heap_countdown __attribute__((visibility("hidden")));

/** `interval_bytes` is the mean distance between samples; 0 takes every allocation. */
void heap_start(uint64_t interval_bytes);
void heap_after_fork(void);

/** Tells the recorder if the program's own malloc hides the hooks. Allocates. */
void heap_check_hooks(void);

/** The fast path: true for nearly every allocation. Never before the allocator is resolved. */
static inline bool heap_skips(size_t size)
{
    if (!LIKELY(size < heap_countdown))
        return false;
    heap_countdown -= size + 1;
    return true;
}

/** Resolves the allocator and decides. If true, recording is suspended until heap_end(). */
bool heap_begin(size_t size);

/** Records `block`, unless it is NULL, and returns it. */
void *heap_end(void *block, size_t size, const void *call_site);

/** Starts to record the end of `block`, before it is given back. NULL if it was not recorded. */
struct channel_free *heap_begin_free(void *block);

/** Completes the record, or withdraws it if the block lives on. Accepts NULL. */
void heap_end_free(struct channel_free *record, bool is_freed);

/** Between these, which nest, the calling thread's allocations are not recorded. */
void heap_suspend(void);
void heap_resume(void);
