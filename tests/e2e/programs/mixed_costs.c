// Works, sleeps, leaks and churns, each in a function of its own.
#include <stdlib.h>
#include <unistd.h>

#include "spin.h"

static void *volatile block;

NOINLINE void work(void)
{
    spin(0.01);
}

NOINLINE void nap(void)
{
    usleep(30000); // line: nap
    __asm__ volatile("");
}

NOINLINE void leak(void)
{
    block = malloc(1 << 20); // line: leak
}

NOINLINE void churn(void)
{
    for (int i = 0; i < 20000; i++) {
        block = malloc(1000); // line: churn
        free(block);
    }
}

int main(void)
{
    for (int i = 0; i < 10; i++) {
        work();
        nap();
        leak();
        churn();
    }
    return 0;
}
