/** A stack of any depth, made of 16 different functions with frames of different sizes. */
#pragma once

typedef void bottom_fn(void);

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#define LEVEL(name, next, words)                                              \
    __attribute__((noinline)) static void name(long depth, bottom_fn *bottom) \
    {                                                                         \
        volatile long locals[words];                                          \
        locals[0] = depth;                                                    \
        if (depth > 1)                                                        \
            next(depth - 1, bottom);                                          \
        else                                                                  \
            bottom();                                                         \
        locals[0]++;                                                          \
    }
// NOLINTEND(bugprone-macro-parentheses)

#define FOUR_LEVELS(name, next) \
    LEVEL(name##_d, next, 2)    \
    LEVEL(name##_c, name##_d, 4) LEVEL(name##_b, name##_c, 8) LEVEL(name, name##_b, 16)

static void descend(long depth, bottom_fn *bottom);

FOUR_LEVELS(fourth, descend)
FOUR_LEVELS(third, fourth)
FOUR_LEVELS(second, third)
FOUR_LEVELS(descend, second)

/** The frames that a program has besides those of descend(): _start to main, and the bottom. */
enum {
    OTHER_FRAMES = 5
};
