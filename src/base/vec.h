/**
 * A growable array. Zero-initialised is empty; growth moves the items, so keep indices, not
 * pointers. The macros evaluate `vec` more than once.
 *
 *     CLEANUP(vec_deinit) VEC(int) numbers = {0};
 *     VEC_PUSH(&numbers, 7);
 *     VEC_EACH (number, &numbers)
 *         sum += *number;
 */
#pragma once

#include <stdint.h>

#include "base/memory.h"

#define VEC(type)                \
    struct {                     \
        __typeof__(type) *items; \
        size_t count;            \
        size_t capacity;         \
    }

typedef VEC(uint32_t) u32_vec;
typedef VEC(uint64_t) u64_vec;
typedef VEC(const char *) string_vec;

NEVER_NULL void *vec_grow(void *items, size_t item_size, size_t wanted, size_t *capacity);
void vec_zero_range(void *items, size_t item_size, size_t from, size_t to);

/** Frees the items of any VEC and leaves it empty. */
void vec_deinit(void *vec);

/** Makes room for `wanted` items in all. */
#define VEC_RESERVE(vec, wanted)                                                          \
    do {                                                                                  \
        size_t wanted_ = (wanted);                                                        \
        if (wanted_ > (vec)->capacity || !(vec)->items)                                   \
            (vec)->items =                                                                \
                vec_grow((vec)->items, sizeof(*(vec)->items), wanted_, &(vec)->capacity); \
    } while (0)

/** Appends an item, which may be a compound literal. */
#define VEC_PUSH(vec, ...)                               \
    do {                                                 \
        __typeof__(*(vec)->items) pushed_ = __VA_ARGS__; \
        VEC_RESERVE(vec, (vec)->count + 1);              \
        (vec)->items[(vec)->count++] = pushed_;          \
    } while (0)

/** Sets the count. New items are zero. */
#define VEC_RESIZE(vec, new_count)                                                   \
    do {                                                                             \
        size_t resized_ = (new_count);                                               \
        VEC_RESERVE(vec, resized_);                                                  \
        vec_zero_range((vec)->items, sizeof(*(vec)->items), (vec)->count, resized_); \
        (vec)->count = resized_;                                                     \
    } while (0)

#define VEC_LAST(vec) ((vec)->items[(vec)->count - 1])

#define VEC_SORT(vec, compare)                                                 \
    do {                                                                       \
        if ((vec)->count > 1)                                                  \
            qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare); \
    } while (0)

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name being declared.
/** Loops with `item` pointing at each item. The body must not grow the array. */
#define VEC_EACH(item, vec)                              \
    for (__typeof__(*(vec)->items) *item = (vec)->items; \
         item && item < (vec)->items + (vec)->count; item++)
// NOLINTEND(bugprone-macro-parentheses)

/** For VEC_SORT() on a u64_vec. */
int compare_u64(const void *left, const void *right);
