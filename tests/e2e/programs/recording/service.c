/**
 * A process to attach to. Each byte of its input is an order, answered with a line when it is done.
 * -DWORK=NAME renames the function that its first worker spins in.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../spin.h"

#ifndef WORK
#define WORK old_thread_work
#endif

// A little different on each line, lest the compiler merge the functions.
#define SECONDS (0.2 + __LINE__ * 1e-9)

NOINLINE static void WORK(void)
{
    spin(SECONDS);
}

NOINLINE static void *new_thread_work(void *unused)
{
    spin(SECONDS);
    return unused;
}

NOINLINE static void child_work(void)
{
    spin(SECONDS);
}

NOINLINE static void unwanted_work(void)
{
    spin(SECONDS);
}

static void obey(char order)
{
    pthread_t thread;
    switch (order) {
    case 'w':
        WORK();
        break;
    case 'u':
        unwanted_work();
        break;
    case 't':
        pthread_create(&thread, NULL, new_thread_work, NULL);
        pthread_join(thread, NULL);
        break;
    case 'c':
        if (fork() == 0) {
            child_work();
            _exit(0);
        }
        wait(NULL);
        break;
    default:
        break;
    }
}

static pthread_mutex_t main_may_end = PTHREAD_MUTEX_INITIALIZER;

static void *take_orders(void *unused)
{
    for (char order; read(STDIN_FILENO, &order, 1) == 1;) {
        if (order == 'x')
            pthread_mutex_unlock(&main_may_end);
        obey(order);
        dprintf(STDOUT_FILENO, "%c\n", order);
    }
    exit(0);
    return unused;
}

int main(void)
{
    pthread_t worker;
    pthread_mutex_lock(&main_may_end);
    pthread_create(&worker, NULL, take_orders, NULL);
    pthread_mutex_lock(&main_may_end);
    pthread_exit(NULL);
}
