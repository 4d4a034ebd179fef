/* Makes known numbers of calls, in the way that its first argument names. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

enum colour {
    RED,
    GREEN
};

struct large {
    long words[5];
};

__attribute__((section(".probes"))) unsigned short shop_sale_semaphore;

// On a page that the program itself never reads.
static const char far_text[3 << 17] = {[1 << 17] = 'f', 'a', 'r'};

/* It takes no lock: family() forks while threads run this, and the child would inherit it held. */
KEPT void work(int number, const char *text)
{
    USE(number);
    USE(text);
    USE(getpid());
}

KEPT void often(void)
{
    for (int i = 0; i < 700; i++)
        work(-7, "apple");
    USE(0);
}

KEPT void seldom(void)
{
    for (int i = 0; i < 300; i++)
        work(i % 3, far_text + (1 << 17));
    USE(0);
}

KEPT struct large mixed(double real, enum colour colour, bool flag, short small, unsigned long big,
                        const char *nothing, long on_stack)
{
    return (struct large){{(long)real, colour + flag, small, (long)big + !nothing, on_stack}};
}

KEPT int recurse(int depth)
{
    int below = depth ? recurse(depth - 1) : 0;
    USE(below);
    return below + 1;
}

/* Optimized, its loop starts at its first instruction. */
KEPT void count_down(volatile int *left)
{
    while (--*left)
        continue;
}

KEPT void ends_in_a_tail_call(int number)
{
    work(number, "tail");
}

KEPT void nest_and_jump(int depth)
{
    if (depth == 1) {
        work(depth, "tail");
        return;
    }
    nest_and_jump(depth - 1);
    USE(depth);
}

static inline __attribute__((always_inline)) void folded_in(void)
{
    USE(rand());
}

static long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Prints its latency as seen from inside; the caller adds that seen from outside. */
KEPT void nap(int microseconds)
{
    long start = now_ns();
    usleep(microseconds);
    printf("%ld ", now_ns() - start);
    USE(0);
}

static void *make_calls(void *unused)
{
    often();
    seldom();
    return unused;
}

static void odd_functions(void)
{
    USE(mixed(1.5, GREEN, true, -3, -1UL, NULL, 77).words[0]);
    USE(recurse(199));
    for (int i = 0; i < 10; i++) {
        count_down(&(int){5});
        ends_in_a_tail_call(i);
        folded_in();
    }
}

static void naps(void)
{
    for (int i = 0; i < 100; i++) {
        long start = now_ns();
        nap(i < 80 ? 200 : 5000);
        printf("%ld\n", now_ns() - start);
    }
}

static void family(char *program)
{
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, make_calls, NULL);
    if (fork() == 0)
        _exit(make_calls(NULL) != NULL);
    if (vfork() == 0) // NOLINT(clang-analyzer-unix.Vfork)
        _exit(execl(program, program, "calls", NULL));
    for (int i = 0; i < 2; i++) {
        pthread_join(threads[i], NULL);
        wait(NULL);
    }
}

static void use_a_plugin(void)
{
    double (*root)(double) = dlsym(dlopen("libm.so.6", RTLD_NOW), "cbrt");
    for (int i = 0; i < 50; i++)
        USE((long)root(i));
}

static void use_the_system(void)
{
    for (int i = 0; i < 25; i++) {
        close(open("/dev/null", O_WRONLY));
        USE(getppid());
        if (*(volatile unsigned short *)&shop_sale_semaphore)
            DTRACE_PROBE3(shop, sale, i % 2 - 1, (const char *)getenv("ITEM"), 42);
    }
}

/* Makes its calls for each line of input, and says when it has. */
static void serve(void)
{
    puts("ready");
    for (char line[16]; fflush(stdout) == 0 && fgets(line, sizeof(line), stdin);) {
        make_calls(NULL);
        puts("done");
    }
}

static void *serve_alone(void *main_thread)
{
    pthread_join((pthread_t)main_thread, NULL);
    serve();
    return NULL;
}

static void on_urgent(int number)
{
    USE(write(STDOUT_FILENO, "urgent\n", 7) + number);
}

int main(int argc, char **argv)
{
    const char *way = argc > 1 ? argv[1] : "calls";
    signal(SIGURG, on_urgent);
    if (strcmp(way, "calls") == 0)
        make_calls(NULL);
    if (strcmp(way, "odd") == 0)
        odd_functions();
    if (strcmp(way, "nested") == 0)
        nest_and_jump(1000);
    if (strcmp(way, "naps") == 0)
        naps();
    if (strcmp(way, "family") == 0)
        family(argv[0]);
    if (strcmp(way, "plugin") == 0) {
        use_a_plugin();
        raise(SIGURG);
    }
    if (strcmp(way, "system") == 0)
        use_the_system();
    if (strcmp(way, "serve") == 0)
        serve();
    if (strcmp(way, "orphaned") == 0) {
        pthread_create(&(pthread_t){0}, NULL, serve_alone, (void *)pthread_self());
        pthread_exit(NULL);
    }
    for (int i = 0; strcmp(way, "flood") == 0 && i < 40; i++)
        make_calls(NULL);
    return argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
}
