/** Goes to a limit that the manual states, or past it: `past_limits KIND NUMBER`. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "recurse.h"

#define STACK_BITS 16

static long number;

NOINLINE static void at_the_bottom(void)
{
    KEEP(malloc(1));
    spin(0.3);
}

static void use_frames(void)
{
    recurse(number);
}

NOINLINE static void use_stack(void)
{
    char array[number * 1024 + 1];
    memset(array, 1, sizeof(array));
    KEEP(array);
    at_the_bottom();
    KEEP(array);
}

static void use_coroutine_stack(void)
{
    static ucontext_t caller, coroutine;
    static char stack[1 << 20]; // far from any thread's own
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, use_stack, 0);
    swapcontext(&caller, &coroutine);
}

NOINLINE static void work_in_child(void)
{
    spin(0.002);
}

/* All are alive at once: each waits for the pipe to close. */
static void use_processes(void)
{
    int ends[2];
    KEEP(pipe(ends));
    for (long i = 0; i < number; i++) {
        if (fork() == 0) {
            close(ends[1]);
            work_in_child();
            KEEP(read(ends[0], &i, 1));
            work_in_child();
            _exit(0);
        }
    }
    close(ends[1]);
    while (wait(NULL) > 0)
        continue;
}

NOINLINE static void keep_blocks(void)
{
    for (long i = 0; i < number; i++)
        KEEP(malloc(1));
}

/* Allocates from 2^depth different stacks. */
NOINLINE static void branch(int depth)
{
    if (depth == 0) {
        void *block = malloc(1);
        KEEP(block);
        free(block);
        return;
    }
    branch(depth - 1);
    KEEP(1);
    branch(depth - 1);
    KEEP(2);
}

static void *use_many_stacks(void *unused)
{
    branch(STACK_BITS);
    return unused;
}

static void use_sites(void)
{
    for (long i = 0; i < number >> STACK_BITS; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, use_many_stacks, NULL);
        pthread_join(thread, NULL);
    }
}

NOINLINE void take_values(long unique, long common)
{
    KEEP(unique);
    KEEP(common);
}

static void use_values(void)
{
    for (long i = 0; i < number; i++)
        take_values(i, number);
}

NOINLINE void take_nine(const char *text, long b, long c, long d, long e, long f, long g, long h,
                        long ninth)
{
    KEEP(text);
    KEEP(b + c + d + e + f + g + h + ninth);
}

static void use_arguments(void)
{
    char *text = memset(calloc(1, number + 1), 't', number);
    take_nine(text, 2, 3, 4, 5, 6, 7, 8, 9);
    free(text);
}

/* Waits for its input to end. */
static void use_variables(void)
{
    static int elements[1 << 24];
    struct {
        int a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q;
    } members = {0};
    struct {
        struct {
            struct {
                struct {
                    struct {
                        int five;
                    } four;
                } three;
            } two;
        } one;
    } nested = {0};
    char *text = memset(calloc(1, number + 1), 't', number);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    puts("ready");
    fflush(stdout);
    KEEP(getchar());
    KEEP(elements);
    KEEP(&members);
    KEEP(&nested);
    free(text);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } kinds[] = {
        {"frames", use_frames},
        {"stack", use_stack},
        {"coroutine", use_coroutine_stack},
        {"processes", use_processes},
        {"blocks", keep_blocks},
        {"sites", use_sites},
        {"values", use_values},
        {"arguments", use_arguments},
        {"variables", use_variables},
    };
    number = argc > 2 ? strtol(argv[2], NULL, 0) : 0;
    for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++)
        if (strcmp(argv[1], kinds[i].name) == 0)
            kinds[i].run();
    return 0;
}
