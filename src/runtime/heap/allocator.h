/* The allocator that the program would use without the hooks: libc's, jemalloc, tcmalloc. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct allocator {
    void *(*malloc)(size_t size);
    void (*free)(void *block);
    void *(*calloc)(size_t count, size_t size);
    void *(*realloc)(void *block, size_t size);
    void *(*aligned_alloc)(size_t alignment, size_t size);
    void *(*memalign)(size_t alignment, size_t size);
    int (*posix_memalign)(void **block, size_t alignment, size_t size);
    void *(*valloc)(size_t size);
    void *(*pvalloc)(size_t size);
};

/**
 * `free` may be called at any time, the rest after allocator_resolve(). While that runs, as dlsym()
 * may allocate, they serve a small static arena.
 */
extern struct allocator next_allocator __attribute__((visibility("hidden")));

/** Does its work once, and may be re-entered. */
void allocator_resolve(void);
