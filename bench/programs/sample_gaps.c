/*
 * `sample_gaps FRAMES COUNT` spins at that depth, reading the time, until it has been interrupted
 * COUNT times, and prints the median gap in microseconds. Under a profiler at a high rate nearly
 * every gap is a sample.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <x86intrin.h>

#include "deep_calls.h"

enum {
    SHORTEST_GAP_CYCLES = 2500,
    MAX_GAPS = 1 << 16
};

static uint64_t gaps[MAX_GAPS];
static long gap_count;

static double now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void collect_gaps(void)
{
    uint64_t before = __rdtsc();
    for (long count = 0; count < gap_count;) {
        uint64_t now = __rdtsc();
        if (now - before >= SHORTEST_GAP_CYCLES)
            gaps[count++] = now - before;
        before = now;
    }
}

static int compare_gaps(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

int main(int argc, char **argv)
{
    gap_count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    if (gap_count < 1 || gap_count > MAX_GAPS)
        return 2;
    double start_us = now_us();
    uint64_t start_cycles = __rdtsc();
    descend(strtol(argv[1], NULL, 10) - OTHER_FRAMES, collect_gaps);
    double us_per_cycle = (now_us() - start_us) / (double)(__rdtsc() - start_cycles);
    qsort(gaps, (size_t)gap_count, sizeof(gaps[0]), compare_gaps);
    uint64_t median = gaps[gap_count / 2];
    printf("%f\n", (double)median * us_per_cycle);
    return 0;
}
