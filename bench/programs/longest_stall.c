/** Runs 8 threads until its input ends, then prints the longest that it was stalled, in ms. */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void *idle(void *unused)
{
    for (;;)
        pause();
    return unused;
}

int main(void)
{
    pthread_t thread;
    for (int i = 1; i < 8; i++)
        pthread_create(&thread, NULL, idle, NULL);
    // Real-time priority with short naps: no other process can be the cause of a stall.
    pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){1});
    puts("ready");
    fflush(stdout);
    double longest = 0, last = now_ms();
    while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) <= 0) {
        usleep(50);
        double now = now_ms();
        longest = now - last > longest ? now - last : longest;
        last = now;
    }
    printf("%f\n", longest);
    return 0;
}
