/* Written for gperftools. Usage: gperftools_user threads|calls FILE|signal|fork */
#include <gperftools/profiler.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../spin.h"

NOINLINE void *first_half(void *unused)
{
    __asm__ volatile("# first_half"); // keeps the three from being merged
    spin(0.4);
    return unused;
}

NOINLINE void *second_half(void *unused)
{
    __asm__ volatile("# second_half");
    spin(0.4);
    return unused;
}

NOINLINE void *unprofiled(void *unused)
{
    __asm__ volatile("# unprofiled");
    spin(0.4);
    return unused;
}

static pthread_barrier_t started;

static void *wait_then_work(void *unused)
{
    pthread_barrier_wait(&started);
    return first_half(unused);
}

/* The first thread is older than the profile, and neither registers. */
static void two_threads(const char *path)
{
    pthread_t first, second;
    pthread_barrier_init(&started, NULL, 2);
    pthread_create(&first, NULL, wait_then_work, NULL);
    if (path && (!ProfilerStart(path) || ProfilerStart(path)))
        abort();
    pthread_barrier_wait(&started);
    pthread_create(&second, NULL, second_half, NULL);
    pthread_join(first, NULL);
    pthread_join(second, NULL);
}

static void calls(const char *path)
{
    struct ProfilerState state;
    struct stat flushed;
    if (ProfilerStart("/no/such/folder/profile"))
        abort();
    ProfilerRegisterThread();
    two_threads(path);
    ProfilerFlush();
    ProfilerGetCurrentState(&state);
    if (stat(path, &flushed) != 0 || !state.enabled || state.samples_gathered == 0)
        abort();
    ProfilerStop();
    unprofiled(NULL);
    printf("%ld\n", (long)flushed.st_size);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "threads") == 0) {
        two_threads(NULL);
    } else if (strcmp(mode, "calls") == 0) {
        calls(argv[2]);
    } else if (strcmp(mode, "signal") == 0) {
        raise(SIGUSR2);
        first_half(NULL);
        raise(SIGUSR2);
        unprofiled(NULL);
        raise(SIGUSR2);
        second_half(NULL);
        raise(SIGUSR2);
    } else if (fork() == 0) {
        printf("%d\n", getpid());
        second_half(NULL);
    } else {
        first_half(NULL);
        wait(NULL);
    }
    return 0;
}
