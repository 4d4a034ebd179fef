/** Burning CPU time by the thread's own clock, which is the truth that profiles are checked by. */
#pragma once

#include <time.h>

#define NOINLINE __attribute__((noinline))
#define ALWAYS_INLINE static inline __attribute__((always_inline))

ALWAYS_INLINE double thread_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/** Spins in the caller's own code, and returns the CPU time that it really took. */
ALWAYS_INLINE double spin(double seconds)
{
    double start = thread_seconds();
    double spent = 0;
    while (spent < seconds) {
        for (int i = 0; i < 100000; i++)
            __asm__ volatile("");
        spent = thread_seconds() - start;
    }
    return spent;
}
