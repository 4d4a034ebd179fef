#include "inspect/registers_x86_64.h"

#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

/** After an earlier stop, the kernel has set the thread back to make its call again. */
static bool is_about_to_wait_again(pid_t tid, const struct user_regs_struct *raw)
{
    static const uint8_t syscall_instruction[] = {0x0f, 0x05};
    uint8_t code[sizeof(syscall_instruction)];
    return (raw->rax == raw->orig_rax || raw->rax == SYS_restart_syscall) &&
           thread_read_memory(tid, raw->rip, code, sizeof(code)) == sizeof(code) &&
           memcmp(code, syscall_instruction, sizeof(code)) == 0;
}

uint64_t registers_read(struct thread_snapshot *thread)
{
    struct user_regs_struct raw;
    if (!thread_stop_registers(&thread->stop, &thread->regs, &raw))
        return 0;
    thread->has_float_regs =
        ptrace(PTRACE_GETFPREGS, thread->status.tid, NULL, &thread->float_regs) == 0;
    // A wait that job control broke is to fail as it would have without Sonde.
    bool was_waiting = thread->status.state == 'T' ? thread_stop_was_waiting(&raw)
                                                   : thread_stop_resume_wait(&thread->stop, &raw);
    if (was_waiting || is_about_to_wait_again(thread->status.tid, &raw)) {
        const uint64_t arguments[] = {raw.rdi, raw.rsi, raw.rdx, raw.r10, raw.r8, raw.r9};
        memcpy(thread->syscall_arguments, arguments, sizeof(arguments));
        thread->status.syscall = (long)(was_waiting ? raw.orig_rax : raw.rax);
    }
    return raw.fs_base;
}
