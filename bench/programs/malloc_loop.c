/* Allocates and frees small blocks as fast as it can. Usage: malloc_loop COUNT */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    LIVE_BLOCKS = 64,
};

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    static void *volatile blocks[LIVE_BLOCKS];
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    double start = seconds();
    for (long i = 0; i < count; i++) {
        free(blocks[i % LIVE_BLOCKS]);
        blocks[i % LIVE_BLOCKS] = malloc(16 + (size_t)(i % 7) * 16);
    }
    printf("result %f\n", (seconds() - start) * 1e9 / (double)count);
    return 0;
}
