#include "inspect/registers_x86_64.h"

#include <string.h>
#include <sys/ptrace.h>

uint64_t registers_read(struct thread_snapshot *thread)
{
    struct user_regs_struct raw;
    if (!thread_stop_registers(&thread->stop, &thread->regs, &raw))
        return 0;
    thread->has_float_regs =
        ptrace(PTRACE_GETFPREGS, thread->status.tid, NULL, &thread->float_regs) == 0;
    // A wait that job control broke is to fail as it would have without Sonde.
    if (thread->status.state != 'T' && thread_stop_resume_wait(&thread->stop, &raw)) {
        const uint64_t arguments[] = {raw.rdi, raw.rsi, raw.rdx, raw.r10, raw.r8, raw.r9};
        memcpy(thread->syscall_arguments, arguments, sizeof(arguments));
        thread->status.syscall = (long)raw.orig_rax;
    }
    return raw.fs_base;
}
