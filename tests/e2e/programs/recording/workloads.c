/** Ways to split CPU time that have misled profilers: `workloads KIND SECONDS` prints the truth. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../spin.h"

static double seconds;

NOINLINE static void *first_thread(void *unused)
{
    printf("first_thread %f\n", spin(seconds / 2));
    return unused;
}

NOINLINE static void *second_thread(void *unused)
{
    printf("second_thread %f\n", spin(seconds / 2));
    return unused;
}

static void two_threads(void)
{
    pthread_t first, second;
    pthread_create(&first, NULL, first_thread, NULL);
    pthread_create(&second, NULL, second_thread, NULL);
    pthread_join(first, NULL);
    pthread_join(second, NULL);
}

ALWAYS_INLINE double spin_finely(double length)
{
    double start = thread_seconds();
    while (thread_seconds() - start < length)
        for (int i = 0; i < 10000; i++)
            __asm__ volatile("");
    return thread_seconds() - start;
}

NOINLINE static void *short_task(void *total)
{
    *(double *)total += spin_finely(0.0003);
    return NULL;
}

NOINLINE static double long_task(double length)
{
    return spin(length);
}

static void short_threads(void)
{
    double total = 0;
    while (total < seconds / 2) {
        pthread_t thread;
        pthread_create(&thread, NULL, short_task, &total);
        pthread_join(thread, NULL);
    }
    printf("short_task %f\nlong_task %f\n", total, long_task(total));
}

ALWAYS_INLINE double wall_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

ALWAYS_INLINE double spin_until(double deadline)
{
    double start = thread_seconds();
    while (wall_seconds() < deadline)
        continue;
    return thread_seconds() - start;
}

NOINLINE static double brief_phase(double cycle_start)
{
    return spin_until(cycle_start + 0.001);
}

NOINLINE static double long_phase(double cycle_start)
{
    return spin_until(cycle_start + 0.010);
}

static void periodic(void)
{
    double brief = 0, rest = 0, start = wall_seconds();
    for (int cycle = 0; brief + rest < seconds; cycle++) {
        brief += brief_phase(start + cycle * 0.010);
        rest += long_phase(start + cycle * 0.010);
    }
    printf("brief_phase %f\nlong_phase %f\n", brief, rest);
}

NOINLINE static double read_zeros(double length)
{
    static char buffer[1 << 20];
    int zeros = open("/dev/zero", O_RDONLY);
    double start = thread_seconds();
    while (thread_seconds() - start < length && read(zeros, buffer, sizeof(buffer)) > 0)
        continue;
    return thread_seconds() - start;
}

static void half_in_kernel(void)
{
    printf("long_task %f\n", long_task(seconds / 2));
    printf("read_zeros %f\n", read_zeros(seconds / 2));
}

NOINLINE static long touch_pages(void)
{
    const long pages = 20000, page_size = 4096;
    volatile char *memory =
        mmap(NULL, pages * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, pages * page_size, MADV_NOHUGEPAGE);
    for (long page = 0; page < pages; page++)
        memory[page * page_size] = 1;
    munmap((void *)memory, pages * page_size);
    return pages;
}

static void page_faults(void)
{
    long pages = 0;
    for (int round = 0; round < 5; round++)
        pages += touch_pages();
    printf("touch_pages %ld\nlong_task %f\n", pages, long_task(seconds));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } kinds[] = {{"two-threads", two_threads},
                 {"short-threads", short_threads},
                 {"periodic", periodic},
                 {"half-in-kernel", half_in_kernel},
                 {"page-faults", page_faults}};
    for (size_t i = 0; argc == 3 && i < sizeof(kinds) / sizeof(kinds[0]); i++) {
        if (strcmp(argv[1], kinds[i].name) == 0) {
            seconds = strtod(argv[2], NULL);
            kinds[i].run();
            return 0;
        }
    }
    return 2;
}
