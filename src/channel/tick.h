/* The kernel's tick, on which the timers' samples fall. */
#pragma once

#include <stdint.h>
#include <time.h>

static inline uint64_t channel_tick_ns(void)
{
    const long shortest_ns = 100000, most_common_ns = 4000000;
    struct timespec resolution = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    // Emulated kernels claim a fine resolution for every clock.
    return (uint64_t)(resolution.tv_nsec >= shortest_ns ? resolution.tv_nsec : most_common_ns);
}
