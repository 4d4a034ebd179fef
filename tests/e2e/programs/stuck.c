/** Threads in the states that `sonde stacks` has to describe. The argument chooses which. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "spin.h"

enum {
    PHILOSOPHERS = 3,
    IDLERS = 7,
    DEPTH = 3000
};

static pthread_mutex_t forks[PHILOSOPHERS];
static pthread_barrier_t seated;
static volatile sig_atomic_t signals_seen;

static void start(void *(*work)(void *), long argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, (void *)argument) == 0)
        pthread_detach(thread);
}

ALWAYS_INLINE void doze(void)
{
    for (;;)
        pause(); // line: doze
}

static NOINLINE void *idle(void *name)
{
    prctl(PR_SET_NAME, name);
    doze(); // line: idle
    return NULL;
}

static NOINLINE void *dine(void *argument)
{
    long seat = (long)argument;
    pthread_mutex_lock(&forks[seat]);
    printf("%ld %p\n", syscall(SYS_gettid), (void *)&forks[seat]);
    pthread_barrier_wait(&seated);
    pthread_mutex_lock(&forks[(seat + 1) % PHILOSOPHERS]);
    return NULL;
}

static void deadlock(void)
{
    pthread_mutexattr_t kinds[PHILOSOPHERS];
    for (int seat = 0; seat < PHILOSOPHERS; seat++)
        pthread_mutexattr_init(&kinds[seat]);
    pthread_mutexattr_settype(&kinds[1], PTHREAD_MUTEX_RECURSIVE);
    pthread_mutexattr_setrobust(&kinds[2], PTHREAD_MUTEX_ROBUST);
    pthread_barrier_init(&seated, NULL, PHILOSOPHERS + 1);
    for (long seat = 0; seat < PHILOSOPHERS; seat++)
        pthread_mutex_init(&forks[seat], &kinds[seat]);
    for (long seat = 0; seat < PHILOSOPHERS; seat++)
        start(dine, seat);
    pthread_barrier_wait(&seated);
    puts("ready");
    pthread_mutex_lock(&forks[0]);
}

static void *lock_and_end(void *unused)
{
    pthread_mutex_lock(&forks[0]);
    printf("%ld\n", syscall(SYS_gettid));
    return unused;
}

static void *wait_an_hour(void *way)
{
    struct timespec hour = {3600}, then = {time(NULL) + hour.tv_sec};
    if ((long)way == 0)
        clock_nanosleep(CLOCK_MONOTONIC, 0, &hour, NULL);
    if ((long)way == 1)
        syscall(SYS_nanosleep, &hour, &hour);
    if ((long)way == 2)
        syscall(SYS_poll, &(struct pollfd){STDIN_FILENO, POLLIN}, 1, 3600000);
    if ((long)way == 3)
        pthread_mutex_timedlock(&forks[0], &then);
    return NULL;
}

static void start_timed_waits(void)
{
    pthread_t holder;
    pthread_create(&holder, NULL, lock_and_end, NULL);
    pthread_join(holder, NULL);
    for (long way = 0; way < 4; way++)
        start(wait_an_hour, way);
}

static NOINLINE int descend(int depth)
{
    int result = depth ? descend(depth - 1) : pause();
    __asm__ volatile("" : "+r"(result));
    return result;
}

static void on_other_stack(int number)
{
    puts("ready");
    descend(number > 0 ? 0 : 1);
    __asm__ volatile("");
}

static NOINLINE void handle_deep(void)
{
    stack_t other = {.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
    sigaltstack(&other, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_other_stack, .sa_flags = SA_ONSTACK},
              NULL);
    raise(SIGUSR1);
    __asm__ volatile("");
}

static void *finish(void *unused)
{
    return unused;
}

static void *churn(void *unused)
{
    for (pthread_t thread;; usleep(200))
        if (pthread_create(&thread, NULL, finish, NULL) == 0)
            pthread_join(thread, NULL);
    return unused;
}

static void count_signal(int number)
{
    signals_seen += number > 0;
}

/** Answers each line of input with how many waits were broken, and how many signals have come. */
static void answer(void)
{
    int broken = 0, waiter = epoll_create1(0);
    epoll_ctl(waiter, EPOLL_CTL_ADD, STDIN_FILENO, &(struct epoll_event){.events = EPOLLIN});
    puts("ready");
    for (;;) {
        char byte;
        if (epoll_wait(waiter, &(struct epoll_event){0}, 1, -1) < 0)
            broken += errno == EINTR;
        else if (read(STDIN_FILENO, &byte, 1) == 1)
            printf("%d %d\n", broken, (int)signals_seen);
        else
            return;
    }
}

int main(int argc, char **argv)
{
    const char *state = argc > 1 ? argv[1] : "idle";
    setlinebuf(stdout);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    signal(SIGRTMIN, count_signal);
    if (strcmp(state, "deadlock") == 0)
        deadlock();
    if (strcmp(state, "handler") == 0)
        handle_deep();
    if (strcmp(state, "deep") == 0)
        return puts("ready") + descend(DEPTH);
    if (strcmp(state, "timed") == 0)
        start_timed_waits();
    if (strcmp(state, "churn") == 0)
        start(churn, 0);
    if (strcmp(state, "idle") == 0 || strcmp(state, "orphaned") == 0)
        for (int i = 0; i < IDLERS; i++)
            start(idle, (long)(i ? "idler" : "\033[31m<red>"));
    if (strcmp(state, "orphaned") == 0) {
        puts("ready");
        pthread_exit(NULL);
    }
    answer();
    return 0;
}
