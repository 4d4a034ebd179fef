/* Replaces clock_gettime(), as test harnesses and sanitizers do. Prints how often it was called. */
#include <stdio.h>
#include <time.h>

static volatile int calls;

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    *tp = (struct timespec){.tv_sec = clock_id};
    calls++;
    return 0;
}

int main(void)
{
    while (clock() < CLOCKS_PER_SEC / 4)
        for (volatile int i = 0; i < 10000000; i++)
            continue;
    printf("%d\n", calls);
    return 0;
}
