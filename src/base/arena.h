/** Many small allocations that never move and are freed together. Zero-initialised is empty. */
#pragma once

#include "base/vec.h"

struct arena {
    VEC(char *) blocks;
    char *next;
    size_t left;
};

/** Zeroed memory, aligned for any type. */
NEVER_NULL void *arena_alloc(struct arena *arena, size_t size);

/** A copy of `length` bytes, with a NUL after them. */
NEVER_NULL char *arena_copy_text(struct arena *arena, const char *text, size_t length);

void arena_deinit(struct arena *arena);
