/* Makes little else than calls, and prints the seconds that they took. Usage: fibonacci N */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

__attribute__((noinline)) static long fibonacci(long n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

int main(int argc, char **argv)
{
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    volatile long sum = fibonacci(argc > 1 ? strtol(argv[1], NULL, 10) : 1);
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("result %f\n",
           (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) / 1e9);
    return sum < 0;
}
