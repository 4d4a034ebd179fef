#include "runtime/timer/thread_timer.h"

#include "runtime/system.h"
#include "runtime/text.h"
#include "runtime/timer/signal.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>

/** The kernel's encoding of CPU clocks, from its include/linux/posix-timers.h. */
enum cpu_clock {
    CPU_CLOCK_EXACT = 2,
    CPU_CLOCK_OF_THREAD = 4,
    CPU_CLOCK_TID_SHIFT = 3,
};

enum {
    INTERVAL_NS = 1000,
    LISTING_BYTES = 2048
};

static clockid_t thread_clock(uint32_t tid)
{
    return (clockid_t)(~tid << CPU_CLOCK_TID_SHIFT | CPU_CLOCK_OF_THREAD | CPU_CLOCK_EXACT);
}

int thread_timer_create(uint32_t tid)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = TIMER_SIGNAL,
                             .sigev_value.sival_int = TIMER_SIGNAL_MARK,
                             ._sigev_un._tid = (pid_t)tid};
    int timer = -1;
    if (SYSTEM_CALL(SYS_timer_create, thread_clock(tid), &event, &timer) < 0)
        return -1;
    struct itimerspec always = {.it_value.tv_nsec = 1, .it_interval.tv_nsec = INTERVAL_NS};
    SYSTEM_CALL(SYS_timer_settime, timer, 0, &always, NULL);
    return timer;
}

void thread_timer_create_for_others(void)
{
    long fd = SYSTEM_CALL(SYS_openat, AT_FDCWD, "/proc/self/task", O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return;
    _Alignas(struct dirent64) char listing[LISTING_BYTES] = {0};
    for (long size; (size = SYSTEM_CALL(SYS_getdents64, fd, listing, sizeof(listing))) > 0;) {
        for (long offset = 0; offset < size;) {
            const struct dirent64 *entry = (const void *)(listing + offset);
            const char *name = entry->d_name;
            uint32_t tid = (uint32_t)text_read_number(&name, 10);
            if (tid && tid != system_thread_id())
                thread_timer_create(tid);
            offset += entry->d_reclen;
        }
    }
    SYSTEM_CALL(SYS_close, fd);
}

void thread_timer_delete(int timer)
{
    SYSTEM_CALL(SYS_timer_delete, timer);
}

uint64_t thread_timer_clock_ns(void)
{
    struct timespec time = {0};
    SYSTEM_CALL(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}
