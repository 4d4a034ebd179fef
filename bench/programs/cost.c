/*
 * `cost FILE COMMAND...` runs the command, and writes its seconds, CPU seconds and peak resident
 * KiB to FILE. The kernel counts into that peak the size of the process that calls exec, so the
 * harness, which is large, cannot start the command itself.
 */
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

extern char **environ;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv)
{
    FILE *report = argc > 2 ? fopen(argv[1], "we") : NULL;
    if (!report)
        return 2;
    double start = now();
    pid_t pid;
    int failure = posix_spawnp(&pid, argv[2], NULL, NULL, argv + 2, environ);
    if (failure) {
        fprintf(stderr, "%s: %s\n", argv[2], strerror(failure));
        return 127;
    }
    int status;
    struct rusage usage;
    if (wait4(pid, &status, 0, &usage) != pid)
        return 2;
    fprintf(report, "%f %f %ld\n", now() - start, seconds(usage.ru_utime) + seconds(usage.ru_stime),
            usage.ru_maxrss);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
