/** Threads that wait in known ways. Prints the time that each part took by the wall clock. */
#define _GNU_SOURCE
#include <alloca.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../spin.h"

static pthread_mutex_t never_released = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t named;
static int silent_pipe[2];

ALWAYS_INLINE double wall_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

NOINLINE static void *wait_for_lock(void *unused)
{
    pthread_setname_np(pthread_self(), "locked");
    pthread_barrier_wait(&named);
    pthread_mutex_lock(&never_released);
    return unused;
}

NOINLINE static void read_nothing(size_t size)
{
    if (read(silent_pipe[0], alloca(size), size) < 0)
        abort();
}

NOINLINE static void *wait_for_input(void *size)
{
    pthread_setname_np(pthread_self(), "reader");
    pthread_barrier_wait(&named);
    read_nothing((size_t)size);
    return NULL;
}

NOINLINE static double work(void)
{
    return spin(0.010);
}

NOINLINE static double rest(void)
{
    double start = wall_seconds();
    nanosleep(&(struct timespec){.tv_nsec = 30000000}, NULL);
    return wall_seconds() - start;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    if (argc != 2 || pipe(silent_pipe) != 0)
        return 2;
    pthread_mutex_lock(&never_released);
    pthread_barrier_init(&named, NULL, 3);
    double start = wall_seconds(), worked = 0, rested = 0;
    pthread_create(&thread, NULL, wait_for_lock, NULL);
    pthread_create(&thread, NULL, wait_for_input, (void *)200);
    pthread_barrier_wait(&named);
    double settled = wall_seconds();
    for (long cycle = strtol(argv[1], NULL, 10); cycle > 0; cycle--) {
        worked += work();
        rested += rest();
    }
    printf("work %f\nrest %f\nlife %f\nstart-up %f\n", worked, rested, wall_seconds() - start,
           settled - start);
    return 0;
}
