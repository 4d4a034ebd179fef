/**
 * Every thread of a process at one instant: registers, stack bytes and what it waits for.
 *
 * Taking a snapshot leaves the threads held, so that their memory can be read as it was; release
 * them as soon as that is done. If Sonde dies meanwhile, the kernel releases them.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/vec.h"
#include "capture/procfs.h"
#include "capture/ptrace/thread_stop.h"
#include "unwind/memory.h"

enum {
    THREAD_NAME_SIZE = 64,
    NO_SYSCALL = -1
};

enum blocker_kind {
    BLOCKER_NONE,
    BLOCKER_MUTEX, // it waits for a pthread mutex that `tid` holds
    BLOCKER_JOIN,  // it waits for `tid` to end
};

struct blocker {
    enum blocker_kind kind;
    pid_t tid;
    uint64_t address; // of the mutex
    bool is_absent;   // `tid` has ended, or is in another process
};

struct thread_status {
    pid_t tid;
    char name[THREAD_NAME_SIZE];
    char state;   // the letter in /proc, just before the stop
    long syscall; // the one that it waits in, or NO_SYSCALL
    struct blocker blocker;
};

struct thread_snapshot {
    struct thread_status status;
    pid_t inner_tid; // as its own PID namespace numbers it
    uint64_t syscall_arguments[SYSCALL_ARGUMENTS];
    struct unwind_regs regs; // none is known if the thread could not be read
    struct user_fpregs_struct float_regs;
    bool has_float_regs;
    struct unwind_stack stack;
    struct buffer stack_bytes;
    struct thread_stop stop;
};

struct snapshot {
    pid_t pid;
    pid_t only_tid;
    VEC(struct thread_snapshot) threads; // in order of ID
    size_t refused_count;                // threads left out because they may not be traced
    uint64_t began_ns;                   // when the first thread was asked to stop
    uint64_t held_ns;                    // set on release
};

/**
 * Takes every thread, or `only_tid` unless that is 0. `snapshot` must be zeroed, and needs
 * snapshot_deinit() whatever the outcome.
 */
MUST_USE struct error *snapshot_take(pid_t pid, pid_t only_tid, struct snapshot *snapshot);

void snapshot_release(struct snapshot *snapshot);
void snapshot_deinit(struct snapshot *snapshot);
