#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "capture/ptrace/thread_stop.h"

// What an interrupted call holds as its result until the kernel restarts it (linux/errno.h).
enum {
    ERESTARTSYS = 512,
    ERESTARTNOHAND = 514,
    ERESTART_RESTARTBLOCK = 516
};

#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

/** The calls that fail with EINTR after a mere stop, having done nothing: see signal(7). */
static bool is_broken_by_a_stop(long number)
{
    static const long broken[] = {
        SYS_epoll_wait, SYS_epoll_pwait,  SYS_epoll_pwait2, SYS_rt_sigtimedwait, SYS_semop,
        SYS_semtimedop, SYS_io_getevents, SYS_accept,       SYS_accept4,         SYS_read,
        SYS_readv,      SYS_recvfrom,     SYS_recvmsg,      SYS_recvmmsg,        SYS_write,
        SYS_writev,     SYS_sendto,       SYS_sendmsg,
    };
    for (size_t i = 0; i < ARRAY_SIZE(broken); i++)
        if (broken[i] == number)
            return true;
    return false;
}

bool thread_stop_was_waiting(const struct user_regs_struct *raw)
{
    uint64_t code = -raw->rax;
    return (long)raw->orig_rax >= 0 &&
           (code == EINTR || (code >= ERESTARTSYS && code <= ERESTART_RESTARTBLOCK));
}

bool thread_stop_resume_wait(const struct thread_stop *stop, const struct user_regs_struct *raw)
{
    // With this result the kernel restarts the call, unless a signal handler has to run.
    if (-raw->rax == EINTR && is_broken_by_a_stop((long)raw->orig_rax))
        ptrace(PTRACE_POKEUSER, stop->tid, offsetof(struct user_regs_struct, rax),
               -(long)ERESTARTNOHAND);
    return thread_stop_was_waiting(raw);
}
