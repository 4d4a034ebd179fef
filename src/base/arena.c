#include "base/arena.h"

#include <stdalign.h>
#include <string.h>

enum {
    FIRST_BLOCK_SIZE = 1024,
    MAX_DOUBLINGS = 8
};

static char *take(struct arena *arena, size_t size, size_t alignment)
{
    size_t padding = -(uintptr_t)arena->next & (alignment - 1);
    if (!arena->next || arena->left < padding || size > arena->left - padding) {
        size_t block_size = (size_t)FIRST_BLOCK_SIZE << MIN(arena->blocks.count, MAX_DOUBLINGS);
        arena->left = MAX(size, block_size);
        arena->next = xmalloc(arena->left);
        VEC_PUSH(&arena->blocks, arena->next);
        padding = 0;
    }
    char *memory = arena->next + padding;
    arena->next = memory + size;
    arena->left -= padding + size;
    return memory;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    return memset(take(arena, size, alignof(max_align_t)), 0, size);
}

char *arena_copy_text(struct arena *arena, const char *text, size_t length)
{
    char *copy = take(arena, length + 1, 1);
    if (length)
        memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

void arena_deinit(struct arena *arena)
{
    VEC_EACH (block, &arena->blocks)
        free(*block);
    vec_deinit(&arena->blocks);
    *arena = (struct arena){0};
}
