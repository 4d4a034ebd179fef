/*
 * Allocates known amounts, each from a function of its own. Build with -fno-builtin.
 * Usage: heap_shapes family|peak|threads|sampled|alike|children|leaf|crash|kill|loop|orphan|plugin
 * PATH
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../spin.h"

static void *volatile kept;

#define LEAK_WITH(name, call)              \
    NOINLINE static void leak_##name(void) \
    {                                      \
        kept = (call);                     \
    }

LEAK_WITH(malloc, malloc(1001))
LEAK_WITH(calloc, calloc(3, 334))
LEAK_WITH(realloc, realloc(malloc(7), 1003))
LEAK_WITH(reallocarray, reallocarray(NULL, 4, 251))
LEAK_WITH(aligned_alloc, aligned_alloc(64, 1024))
LEAK_WITH(memalign, memalign(128, 1006))
LEAK_WITH(valloc, valloc(1007))
LEAK_WITH(strdup, strdup("eleven long"))
LEAK_WITH(big, malloc(1 << 30))

NOINLINE static void leak_posix_memalign(void)
{
    void *block = NULL;
    kept = posix_memalign(&block, 256, 1008) == 0 ? block : NULL;
}

NOINLINE static void fail_to_grow(void)
{
    static volatile size_t too_much = PTRDIFF_MAX;
    kept = malloc(1009);
    if (realloc(kept, too_much) || malloc(too_much) || calloc(too_much, 4))
        abort();
}

NOINLINE static void churn(long count, size_t size)
{
    for (long i = 0; i < count; i++) {
        kept = malloc(size);
        free(kept);
    }
}

static void family(void)
{
    leak_malloc();
    leak_calloc();
    leak_realloc();
    leak_reallocarray();
    leak_aligned_alloc();
    leak_memalign();
    leak_valloc();
    leak_strdup();
    leak_posix_memalign();
    fail_to_grow();
    churn(1000, 50);
}

#define FILL_WITH(name)                                              \
    NOINLINE static void name(void **blocks, int count, size_t size) \
    {                                                                \
        for (int i = 0; i < count; i++)                              \
            blocks[i] = malloc(size);                                \
        __asm__ volatile("# " #name);                                \
    }

FILL_WITH(before_peak)
FILL_WITH(through_peak)
FILL_WITH(at_peak)
FILL_WITH(after_peak)
FILL_WITH(small_blocks)
FILL_WITH(medium_blocks)
FILL_WITH(large_blocks)

static void release(void **blocks, int count)
{
    for (int i = 0; i < count; i++)
        free(blocks[i]);
}

static void peak(void)
{
    static void *first[100], *second[100];
    before_peak(first, 100, 9000);
    release(first, 100);
    through_peak(first, 100, 2000);
    at_peak(second, 100, 10000);
    spin(0.01);
    release(second, 100);
    after_peak(second, 100, 5000);
    release(first, 100);
}

static void *exchange_blocks(void *unused)
{
    static void *_Atomic shared;
    for (int i = 0; i < 100000; i++)
        free(__atomic_exchange_n((void **)&shared, malloc(24), __ATOMIC_ACQ_REL));
    return unused;
}

static void threads(void)
{
    pthread_t workers[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&workers[i], NULL, exchange_blocks, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(workers[i], NULL);
}

/* A fixed stride would take the same one of the three every time. */
static void sampled(void)
{
    static void *small[1024], *medium[16], *large[1];
    for (int round = 0; round < 4000; round++) {
        small_blocks(small, 1024, 32);
        medium_blocks(medium, 16, 2048);
        large_blocks(large, 1, 65536);
        release(small, 1024);
        release(large, 1);
        if (round % 2)
            release(medium, 16);
    }
}

NOINLINE static void shared_helper(size_t size)
{
    kept = malloc(size);
}

/* These reach the same call with the same stack pointer. */
#define TWIN(name, size)            \
    NOINLINE static void name(void) \
    {                               \
        shared_helper(size);        \
    }

TWIN(left_twin, 10)
TWIN(right_twin, 20)

/* So do these, and the deeper one leaves the other's return addresses on the stack untouched. */
NOINLINE static void pad_stack(size_t padding, size_t size)
{
    __asm__ volatile("" : : "r"(__builtin_alloca(padding)) : "memory");
    shared_helper(size);
}

NOINLINE static void deeper(size_t padding)
{
    volatile char room[1000];
    room[0] = 0;
    pad_stack(padding, 1000);
    (void)room[0];
}

static void look_alike(void)
{
    for (size_t i = 0; i < 2000; i++) {
        left_twin();
        right_twin();
        deeper(16 + i / 200 * 16 + 960);
        pad_stack(2000 + i % 10 * 16, 1);
    }
}

static void children(char *self)
{
    leak_malloc();
    if (fork() == 0) {
        free(kept);
        leak_calloc();
        _exit(0);
    }
    if (fork() == 0) {
        leak_memalign();
        leak_valloc();
        execl(self, self, "leaf", NULL);
    }
    while (wait(NULL) > 0)
        continue;
}

static void plugin(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    void *(*allocate)(void) = dlsym(library, "plugin_allocate");
    kept = allocate();
    dlclose(library);
}

static void die(int signal_number)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    family();
    leak_big();
    raise(signal_number);
}

/* Prints its peak memory after some allocations, and after twenty times as many. */
static void loop(void)
{
    for (long count = 200000; count <= 4000000; count *= 20) {
        struct rusage usage;
        churn(count, 100);
        getrusage(RUSAGE_SELF, &usage);
        printf("%ld\n", usage.ru_maxrss);
    }
}

/* Waits for a line, then allocates more than any buffer holds. */
static void orphan(void)
{
    puts("started");
    fflush(stdout);
    getchar();
    churn(1000000, 100);
    puts("finished");
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "family") == 0)
        family();
    else if (strcmp(mode, "peak") == 0)
        peak();
    else if (strcmp(mode, "threads") == 0)
        threads();
    else if (strcmp(mode, "sampled") == 0)
        sampled();
    else if (strcmp(mode, "alike") == 0)
        look_alike();
    else if (strcmp(mode, "children") == 0)
        children(argv[0]);
    else if (strcmp(mode, "leaf") == 0)
        leak_strdup();
    else if (strcmp(mode, "crash") == 0 || strcmp(mode, "kill") == 0)
        die(mode[0] == 'c' ? SIGSEGV : SIGKILL);
    else if (strcmp(mode, "loop") == 0)
        loop();
    else if (strcmp(mode, "orphan") == 0)
        orphan();
    else if (strcmp(mode, "plugin") == 0)
        plugin(argv[2]);
    return 0;
}
