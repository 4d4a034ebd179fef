/* Binary search in an array of structs. */
#pragma once

#include <stddef.h>

/** How many of `count` items, sorted by `field`, have it no greater than `key`. */
#define COUNT_UP_TO(items, count, field, key)           \
    ({                                                  \
        size_t low_ = 0;                                \
        for (size_t high_ = (count); low_ < high_;) {   \
            size_t middle_ = low_ + (high_ - low_) / 2; \
            if ((items)[middle_].field <= (key))        \
                low_ = middle_ + 1;                     \
            else                                        \
                high_ = middle_;                        \
        }                                               \
        low_;                                           \
    })
