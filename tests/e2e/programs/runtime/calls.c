/* Makes known numbers of calls. Usage: calls counts|costs|kill|plugins FIRST SECOND */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../spin.h"

void library_entry(int count);

NOINLINE void leaf(void)
{
    __asm__ volatile("");
}

NOINLINE void *worker(void *unused)
{
    for (int i = 0; i < 250000; i++)
        leaf();
    return unused;
}

NOINLINE void in_child(void)
{
    for (int i = 0; i < 77; i++)
        leaf();
}

NOINLINE int fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

/* The hook runs before these are used. */
NOINLINE double add_arguments(long a, long b, long c, long d, long e, long f, double g, double h)
{
    return (double)(a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f) + 7 * g + 8 * h;
}

NOINLINE void counts(void)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, worker, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    library_entry(123);
    if (fibonacci(20) != 6765 || add_arguments(1, 2, 3, 4, 5, 6, 7, 8) != 204)
        abort();
    if (fork() == 0) {
        in_child();
        _exit(0);
    }
    wait(NULL);
}

NOINLINE double shared(double seconds)
{
    return spin(seconds);
}

NOINLINE double cheap_caller(double seconds)
{
    return shared(seconds);
}

NOINLINE double costly_caller(double seconds)
{
    return shared(9 * seconds);
}

/* Prints the costly caller's true share of the two. */
NOINLINE void costs(void)
{
    double cheap = 0, costly = 0;
    for (int i = 0; i < 10; i++) {
        cheap += cheap_caller(0.01);
        costly += costly_caller(0.01);
    }
    printf("%f\n", costly / (cheap + costly));
}

NOINLINE void call_plugin(const char *path, int count)
{
    void *library = dlopen(path, RTLD_NOW);
    ((void (*)(int))dlsym(library, "library_entry"))(count);
    dlclose(library);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "costs") == 0) {
        costs();
    } else if (strcmp(mode, "plugins") == 0) {
        call_plugin(argv[2], 11);
        call_plugin(argv[3], 22);
    } else {
        counts();
    }
    if (strcmp(mode, "kill") == 0)
        raise(SIGKILL);
    return 0;
}
