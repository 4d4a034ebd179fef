/** Waits briefly between bursts of work, and prints how many waits failed with EINTR. */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/epoll.h>

#include "../spin.h"

int main(void)
{
    int epoll = epoll_create1(0), interrupted = 0;
    struct epoll_event event;
    for (int round = 0; round < 100; round++) {
        spin(0.0005);
        interrupted += poll(NULL, 0, 1) < 0 && errno == EINTR;
        spin(0.0005);
        interrupted += epoll_wait(epoll, &event, 1, 1) < 0 && errno == EINTR;
        spin(0.0005);
        interrupted += nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL) < 0 && errno == EINTR;
    }
    printf("%d\n", interrupted);
    return 0;
}
