#include "capture/wait_reason.h"

#include <sys/syscall.h>

#include "base/macros.h"

static const long SLEEPS[] = {SYS_nanosleep,     SYS_clock_nanosleep, SYS_pause,
                              SYS_rt_sigsuspend, SYS_rt_sigtimedwait, SYS_restart_syscall};
static const long LOCKS[] = {SYS_futex, SYS_flock, SYS_fcntl, SYS_semop, SYS_semtimedop};
static const long CHILDREN[] = {SYS_wait4, SYS_waitid, SYS_vfork, SYS_clone, SYS_clone3};
static const long TRANSFERS[] = {
    SYS_read,       SYS_readv,       SYS_pread64,      SYS_preadv,         SYS_preadv2,
    SYS_write,      SYS_writev,      SYS_pwrite64,     SYS_pwritev,        SYS_pwritev2,
    SYS_recvfrom,   SYS_recvmsg,     SYS_recvmmsg,     SYS_sendto,         SYS_sendmsg,
    SYS_sendmmsg,   SYS_accept,      SYS_accept4,      SYS_connect,        SYS_sendfile,
    SYS_splice,     SYS_poll,        SYS_ppoll,        SYS_select,         SYS_pselect6,
    SYS_epoll_wait, SYS_epoll_pwait, SYS_io_getevents, SYS_io_uring_enter, SYS_open,
    SYS_openat,     SYS_fsync,       SYS_fdatasync,    SYS_msync,          SYS_sync,
    SYS_syncfs,     SYS_ioctl,       SYS_msgrcv,       SYS_msgsnd,         SYS_mq_timedreceive,
};

static const struct {
    enum raw_wait reason;
    const long *numbers;
    size_t count;
} GROUPS[] = {
    {RAW_WAIT_LOCK, LOCKS, ARRAY_SIZE(LOCKS)},
    {RAW_WAIT_SLEEP, SLEEPS, ARRAY_SIZE(SLEEPS)},
    {RAW_WAIT_CHILD, CHILDREN, ARRAY_SIZE(CHILDREN)},
    {RAW_WAIT_IO, TRANSFERS, ARRAY_SIZE(TRANSFERS)},
};

enum raw_wait wait_reason_of_syscall(long number)
{
    for (size_t group = 0; group < ARRAY_SIZE(GROUPS); group++)
        for (size_t i = 0; i < GROUPS[group].count; i++)
            if (GROUPS[group].numbers[i] == number)
                return GROUPS[group].reason;
    return RAW_WAIT_OTHER;
}
