#include "runtime/heap/allocator.h"

#include "runtime/next.h"

#include <stdint.h>
#include <string.h>

enum {
    ARENA_BYTES = 4096,
    ARENA_ALIGNMENT = 16
};

static _Alignas(ARENA_ALIGNMENT) char arena[ARENA_BYTES];
static size_t arena_used;
static struct allocator real;

static bool is_in_arena(const void *block)
{
    return (uintptr_t)block - (uintptr_t)arena < ARENA_BYTES;
}

static void *arena_malloc(size_t size)
{
    if (size >= ARENA_BYTES - arena_used)
        return NULL;
    void *block = arena + arena_used;
    arena_used += (size + ARENA_ALIGNMENT) & -(size_t)ARENA_ALIGNMENT;
    return block;
}

static void *arena_calloc(size_t count, size_t size)
{
    size_t total;
    return __builtin_mul_overflow(count, size, &total) ? NULL : arena_malloc(total);
}

static void free_unless_in_arena(void *block)
{
    if (!block || is_in_arena(block))
        return;
    allocator_resolve();
    real.free(block);
}

static void *realloc_out_of_arena(void *block, size_t size)
{
    if (block && !is_in_arena(block))
        return real.realloc(block, size);
    void *moved = next_allocator.malloc(size);
    size_t readable = block ? (size_t)(arena + ARENA_BYTES - (char *)block) : 0;
    if (moved && block)
        memmove(moved, block, size < readable ? size : readable);
    return moved;
}

struct allocator next_allocator = {
    .malloc = arena_malloc,
    .calloc = arena_calloc,
    .realloc = realloc_out_of_arena,
    .free = free_unless_in_arena,
};

/** The first call comes before the program has threads, since creating one allocates. */
void allocator_resolve(void)
{
    static bool has_begun;
    if (has_begun)
        return;
    has_begun = true;
    real.malloc = dlsym(RTLD_NEXT, "malloc");
    real.free = dlsym(RTLD_NEXT, "free");
    real.calloc = dlsym(RTLD_NEXT, "calloc");
    real.realloc = dlsym(RTLD_NEXT, "realloc");
    real.aligned_alloc = dlsym(RTLD_NEXT, "aligned_alloc");
    real.memalign = dlsym(RTLD_NEXT, "memalign");
    real.posix_memalign = dlsym(RTLD_NEXT, "posix_memalign");
    real.valloc = dlsym(RTLD_NEXT, "valloc");
    real.pvalloc = lookup_quietly(RTLD_NEXT, "pvalloc");

    next_allocator = real;
    if (arena_used) {
        next_allocator.free = free_unless_in_arena;
        next_allocator.realloc = realloc_out_of_arena;
    }
}
