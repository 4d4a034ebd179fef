/** Small helpers that every folder uses. */
#pragma once

#include <stddef.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif

/** -1, 0 or 1, for qsort(), without the overflow of a subtraction. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/** Calls `release(&variable)` when the variable leaves scope. Initialise it where declared. */
#define CLEANUP(release) __attribute__((cleanup(release), unused))

/** Defines `destroy_p`, the form of a destructor that CLEANUP() takes. */
#define DEFINE_CLEANUP(destroy, type)                         \
    static inline void destroy##_p(__typeof__(type) *pointer) \
    {                                                         \
        if (*pointer)                                         \
            destroy(*pointer);                                \
    }

/** Moves ownership out of a guarded pointer, leaving NULL behind. */
#define TAKE(pointer)                           \
    ({                                          \
        __typeof__(pointer) taken_ = (pointer); \
        (pointer) = NULL;                       \
        taken_;                                 \
    })
