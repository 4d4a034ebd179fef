/*
 * Programs that are hard on a profiler that lives inside them.
 * Usage: timer_subjects short SECONDS|daemon|worker|signals|altstack|waits|system|scribble
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../spin.h"

#define WORK(name)                              \
    NOINLINE static double name(double seconds) \
    {                                           \
        __asm__ volatile("# " #name);           \
        return spin(seconds);                   \
    }

WORK(in_long_thread)
WORK(in_short_thread)
WORK(in_daemon)
WORK(after_exec)
WORK(with_signals_blocked)
WORK(with_own_timers)
WORK(in_user_code)

static double short_threads_clocks;

static void *run_short_thread(void *total)
{
    *(double *)total += in_short_thread(0.0003);
    short_threads_clocks += thread_seconds();
    return NULL;
}

/* Prints the short threads' true share: of all CPU time, then of the work alone. */
static void short_threads(double seconds)
{
    double in_long = 0, in_short = 0;
    while (in_long + in_short < seconds) {
        pthread_t thread;
        pthread_create(&thread, NULL, run_short_thread, &in_short);
        in_long += in_long_thread(0.0003);
        pthread_join(thread, NULL);
    }
    printf("%f %f\n", short_threads_clocks / (short_threads_clocks + thread_seconds()),
           in_short / (in_long + in_short));
}

/* The first process waits, through a pipe, for the daemon and what that executes. */
static void daemonize(char *self)
{
    int ends[2];
    char byte;
    if (pipe(ends) != 0)
        abort();
    if (fork() != 0) {
        close(ends[1]);
        exit((int)read(ends[0], &byte, 1));
    }
    if (setsid() < 0 || fork() != 0 || chdir("/") != 0 || dup2(ends[1], 0) != 0)
        _exit(0);
    for (int fd = 1; fd < 1024; fd++)
        close(fd);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    in_daemon(0.3);
    execl(self, self, "worker", NULL);
}

static volatile sig_atomic_t received[NSIG];

static void count_signal(int number)
{
    received[number]++;
}

static void *block_all_and_work(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    with_signals_blocked(0.3);
    return unused;
}

/* Fails unless it gets its own signals, each of them, and no others. */
static int use_signals(void)
{
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaction(number, &(struct sigaction){.sa_handler = count_signal}, NULL);
    signal(SIGPROF, count_signal);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL);
    with_own_timers(0.3);
    pthread_t thread;
    pthread_create(&thread, NULL, block_all_and_work, NULL);
    pthread_join(thread, NULL);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++) {
        struct sigaction action;
        raise(number);
        sigaction(number, NULL, &action);
        if (received[number] != 1 || action.sa_handler != count_signal)
            return number;
    }
    return received[SIGPROF] == 0;
}

/* The alternate stack has room for a signal's frame, and little more. */
static void use_small_signal_stack(void)
{
    size_t guard = 1 << 16, size = (size_t)sysconf(_SC_MINSIGSTKSZ) + 1024;
    char *pages = mmap(NULL, guard + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (mprotect(pages, guard, PROT_NONE) != 0 ||
        sigaltstack(&(stack_t){.ss_sp = pages + guard, .ss_size = size}, NULL) != 0)
        abort();
    in_user_code(0.3);
}

/* Prints how many of its waits were interrupted. */
static void wait_often(void)
{
    int interrupted = 0;
    for (int i = 0; i < 1000; i++) {
        in_user_code(0.0002);
        interrupted += ppoll(NULL, 0, &(struct timespec){.tv_nsec = 50000}, NULL) != 0;
        interrupted += nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL) != 0;
    }
    printf("%d\n", interrupted);
}

/* One call takes many ticks, but can raise only one signal. */
NOINLINE static double in_long_system_calls(double seconds)
{
    static char bytes[64 << 20];
    int fd = open("/dev/urandom", O_RDONLY);
    double start = thread_seconds();
    while (thread_seconds() - start < seconds && read(fd, bytes, sizeof(bytes)) > 0)
        continue;
    return thread_seconds() - start;
}

/* Fills the memory that it shares with the recorder with nonsense. */
static void scribble(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    for (char line[1024]; fgets(line, sizeof(line), maps);) {
        char *rest, *start = (char *)strtoul(line, &rest, 16);
        char *end = (char *)strtoul(rest + 1, NULL, 16);
        if (strstr(line, "/memfd:sonde"))
            memset(start, 0xab, (size_t)(end - start));
    }
    _exit(0);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "short") == 0)
        short_threads(strtod(argv[2], NULL));
    else if (strcmp(mode, "daemon") == 0)
        daemonize(argv[0]);
    else if (strcmp(mode, "worker") == 0)
        after_exec(0.3);
    else if (strcmp(mode, "signals") == 0)
        return use_signals();
    else if (strcmp(mode, "altstack") == 0)
        use_small_signal_stack();
    else if (strcmp(mode, "waits") == 0)
        wait_often();
    else if (strcmp(mode, "system") == 0)
        printf("%f\n", in_long_system_calls(0.5));
    else if (strcmp(mode, "scribble") == 0)
        scribble();
    return 0;
}
