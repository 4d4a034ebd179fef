/* Binary search in an array of structs. */
#pragma once

#include <stddef.h>

/**
 * How many of `count` items, sorted by `field`, have it no greater than `key`. It has no branch on
 * the data, which would be mispredicted at every other step.
 */
#define COUNT_UP_TO(items, count, field, key)                         \
    ({                                                                \
        size_t low_ = 0;                                              \
        size_t left_ = (count);                                       \
        for (size_t half_; (half_ = left_ / 2); left_ -= half_) {     \
            __builtin_prefetch(&(items)[low_ + half_ / 2]);           \
            __builtin_prefetch(&(items)[low_ + half_ + half_ / 2]);   \
            low_ += (items)[low_ + half_].field <= (key) ? half_ : 0; \
        }                                                             \
        low_ + (left_ && (items)[low_].field <= (key));               \
    })
