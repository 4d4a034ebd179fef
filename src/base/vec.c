#include "base/vec.h"

#include <string.h>

enum {
    FIRST_CAPACITY = 8
};

void *vec_grow(void *items, size_t item_size, size_t wanted, size_t *capacity)
{
    *capacity = MAX(wanted, *capacity + *capacity / 2 + FIRST_CAPACITY);
    return xreallocarray(items, *capacity, item_size);
}

void vec_zero_range(void *items, size_t item_size, size_t from, size_t to)
{
    if (to > from)
        memset((char *)items + from * item_size, 0, (to - from) * item_size);
}

void vec_deinit(void *vec)
{
    // Copied bytewise because each VEC is a type of its own.
    VEC(char) any;
    memcpy(&any, vec, sizeof(any));
    free(any.items);
    memset(vec, 0, sizeof(any));
}

int compare_u64(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}
