/** A fixed amount of work with known calls, for other profilers to measure. */
#include <stdlib.h>

#if __has_attribute(noipa)
#define SEPARATE __attribute__((noipa))
#else
#define SEPARATE __attribute__((noinline))
#endif

static long turns;
void *volatile kept;

static inline __attribute__((always_inline)) void count_to(long end)
{
    for (long i = 0; i < end; i++)
        __asm__ volatile("");
}

SEPARATE void burn(void)
{
    count_to(turns);
}

SEPARATE void often(void)
{
    for (int i = 0; i < 6; i++)
        burn();
    kept = malloc(1000);
}

SEPARATE void seldom(void)
{
    burn();
    kept = malloc(500);
    free(kept);
}

void odd(int depth);

SEPARATE void even(int depth)
{
    count_to(turns);
    if (depth)
        odd(depth - 1);
}

SEPARATE void odd(int depth)
{
    even(depth - 1);
}

int main(int argc, char **argv)
{
    turns = argc > 1 ? strtol(argv[1], NULL, 10) : 20000000;
    for (int i = 0; i < 2; i++) {
        often();
        seldom();
    }
    even(4);
    return 0;
}
