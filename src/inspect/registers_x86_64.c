#include "inspect/registers_x86_64.h"

#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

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
static bool is_broken_by_a_stop(long syscall)
{
    static const long broken[] = {
        SYS_epoll_wait, SYS_epoll_pwait,  SYS_epoll_pwait2, SYS_rt_sigtimedwait, SYS_semop,
        SYS_semtimedop, SYS_io_getevents, SYS_accept,       SYS_accept4,         SYS_read,
        SYS_readv,      SYS_recvfrom,     SYS_recvmsg,      SYS_recvmmsg,        SYS_write,
        SYS_writev,     SYS_sendto,       SYS_sendmsg,
    };
    for (size_t i = 0; i < ARRAY_SIZE(broken); i++)
        if (broken[i] == syscall)
            return true;
    return false;
}

uint64_t registers_read(struct thread_snapshot *thread)
{
    pid_t tid = thread->status.tid;
    struct user_regs_struct raw;
    if (!thread_stop_registers(&thread->stop, &thread->regs, &raw))
        return 0;
    thread->has_float_regs = ptrace(PTRACE_GETFPREGS, tid, NULL, &thread->float_regs) == 0;
    long syscall = (long)raw.orig_rax;
    uint64_t code = -raw.rax;
    bool interrupted = code == EINTR || (code >= ERESTARTSYS && code <= ERESTART_RESTARTBLOCK);
    if (syscall < 0 || !interrupted)
        return raw.fs_base;

    const uint64_t arguments[] = {raw.rdi, raw.rsi, raw.rdx, raw.r10, raw.r8, raw.r9};
    memcpy(thread->syscall_arguments, arguments, sizeof(arguments));
    thread->status.syscall = syscall;
    // With this result the kernel restarts the call, unless a signal handler has to run.
    if (code == EINTR && thread->status.state != 'T' && is_broken_by_a_stop(syscall))
        ptrace(PTRACE_POKEUSER, tid, offsetof(struct user_regs_struct, rax), -(long)ERESTARTNOHAND);
    return raw.fs_base;
}
