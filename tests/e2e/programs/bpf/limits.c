/** Stacks and waits at the edges of what the bpf engine does: `limits KIND [ARGUMENT...]`. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../recurse.h"

static double seconds = 0.5;

NOINLINE static void at_the_bottom(void)
{
    spin(seconds);
}

/* Most of each array is never touched, so most of the stack has no pages. */
NOINLINE static void hold_large_frames(long depth)
{
    char array[400 * 1024];
    KEEP(array);
    if (depth > 1)
        hold_large_frames(depth - 1);
    else
        at_the_bottom();
    KEEP(depth);
}

NOINLINE static void run_plugins(char **paths)
{
    for (; *paths; paths++) {
        double (*run)(double) = dlsym(dlopen(*paths, RTLD_NOW), "run_plugin");
        run(0.004);
    }
}

/* Maps one file's code over another's, with no munmap between, and runs each at `offset`. */
NOINLINE static void replace_code(long offset, char **paths)
{
    const size_t size = 8192;
    char *code = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (; *paths; paths++) {
        int file = open(*paths, O_RDONLY);
        code = mmap(code, size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, file, 0);
        void (*run)(long count, unsigned long decoy) = (void *)(code + offset);
        for (double start = thread_seconds(); thread_seconds() - start < seconds;)
            run(1000000, getauxval(AT_ENTRY) + 16);
    }
}

ALWAYS_INLINE double seconds_off_cpu(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9 - thread_seconds();
}

NOINLINE static double short_naps(void)
{
    double start = seconds_off_cpu();
    for (int i = 0; i < 1500; i++)
        usleep(500);
    return seconds_off_cpu() - start;
}

NOINLINE static double long_nap(void)
{
    double start = seconds_off_cpu();
    usleep(1200000);
    return seconds_off_cpu() - start;
}

int main(int argc, char **argv)
{
    long number = argc > 2 ? strtol(argv[2], NULL, 0) : 0;
    const char *length = getenv("SECONDS_TO_SPIN");
    seconds = length ? strtod(length, NULL) : seconds;
    if (strcmp(argv[1], "deep") == 0)
        recurse(number);
    if (strcmp(argv[1], "large") == 0)
        hold_large_frames(number);
    if (strcmp(argv[1], "plugins") == 0)
        run_plugins(argv + 2);
    if (strcmp(argv[1], "replace") == 0)
        replace_code(number, argv + 3);
    if (strcmp(argv[1], "naps") == 0) {
        printf("short_naps %f\n", short_naps());
        printf("long_nap %f\n", long_nap());
    }
    return 0;
}
