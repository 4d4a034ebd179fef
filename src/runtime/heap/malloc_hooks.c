/* The malloc family. Rust's default allocator and most of C++'s arrive here too. */
#include "runtime/heap/allocator.h"
#include "runtime/heap/sampler.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

// The hot hooks keep their rare paths out of line, and so need no stack frame.
#define RARE __attribute__((noinline)) static

static bool begin(size_t size)
{
    return !heap_skips(size) && heap_begin(size);
}

__attribute__((always_inline)) static inline void *end(bool has_begun, void *block, size_t size)
{
    return has_begun ? heap_end(block, size, __builtin_return_address(0)) : block;
}

RARE void *recorded_malloc(size_t size)
{
    bool has_begun = heap_begin(size);
    return end(has_begun, next_allocator.malloc(size), size);
}

EXPORT void *malloc(size_t size)
{
    return heap_skips(size) ? next_allocator.malloc(size) : recorded_malloc(size);
}

RARE void recorded_free(void *block)
{
    heap_end_free(heap_begin_free(block), true);
    next_allocator.free(block);
}

EXPORT void free(void *block)
{
    if (LIKELY(!sampled_set_may_hold(block)))
        next_allocator.free(block);
    else
        recorded_free(block);
}

EXPORT void *calloc(size_t count, size_t size)
{
    // If the product overflows, the allocator fails and nothing is recorded.
    bool has_begun = begin(count * size);
    return end(has_begun, next_allocator.calloc(count, size), count * size);
}

/** Counts as the end of the old block and a new one of the full size, even if it stays in place. */
EXPORT void *realloc(void *block, size_t size)
{
    struct channel_free *old = sampled_set_may_hold(block) ? heap_begin_free(block) : NULL;
    bool has_begun = begin(size);
    void *moved = next_allocator.realloc(block, size);
    heap_end_free(old, moved || size == 0);
    return end(has_begun, moved, size);
}

EXPORT void *reallocarray(void *block, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total)) {
        errno = ENOMEM;
        return NULL;
    }
    return realloc(block, total);
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    bool has_begun = begin(size);
    return end(has_begun, next_allocator.aligned_alloc(alignment, size), size);
}

EXPORT void *memalign(size_t alignment, size_t size)
{
    bool has_begun = begin(size);
    return end(has_begun, next_allocator.memalign(alignment, size), size);
}

EXPORT int posix_memalign(void **block, size_t alignment, size_t size)
{
    bool has_begun = begin(size);
    int error = next_allocator.posix_memalign(block, alignment, size);
    end(has_begun, error ? NULL : *block, size);
    return error;
}

EXPORT void *valloc(size_t size)
{
    bool has_begun = begin(size);
    return end(has_begun, next_allocator.valloc(size), size);
}

EXPORT void *pvalloc(size_t size)
{
    bool has_begun = begin(size);
    return end(has_begun, next_allocator.pvalloc(size), size);
}
