/** Works inside the C library: from main(), in a thread, and in a signal handler. */
#include "../spin.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>

#define STAY __asm__ volatile("" ::: "memory")

static volatile int sink;

NOINLINE void work(void)
{
    char text[64];
    for (double start = thread_seconds(); thread_seconds() - start < 0.1;) {
        for (int count = 0; count < 500; count++)
            sink = snprintf(text, sizeof(text), "%f %d", start * count, count);
    }
}

NOINLINE void *in_thread(void *unused)
{
    work();
    STAY;
    return unused;
}

NOINLINE void in_handler(int signal_number)
{
    work();
    sink = signal_number;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
    work();
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = in_handler}, NULL);
    raise(SIGUSR1);
    return 0;
}
