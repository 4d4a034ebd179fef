/*
 * Stopping a thread for a moment, and leaving it as it was found.
 *
 * PTRACE_SEIZE and PTRACE_INTERRUPT send no signal, so nothing races with job control, and the
 * kernel resumes the thread if Sonde dies. Make all calls for one stop from one thread. To hold
 * several threads at one instant, request all the stops before waiting for any.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

#include "base/error.h"
#include "unwind/regs_x86_64.h"

enum thread_stop_state {
    THREAD_RELEASED,  // not traced
    THREAD_REQUESTED, // traced, and not yet stopped
    THREAD_STOPPED,
};

struct thread_stop {
    pid_t tid;
    enum thread_stop_state state;
    int pending_signal; // was about to be delivered; handed back on release
};

/** Asks `tid` to stop. Returns 0, or an errno: ESRCH if it is gone, EPERM if refused or a zombie.
 */
int thread_stop_request(struct thread_stop *stop, pid_t tid);

/**
 * Waits until the thread stops (true), ends, or `deadline_ns` passes on CLOCK_MONOTONIC. A thread
 * in uninterruptible sleep stays THREAD_REQUESTED, and stops when it wakes: wait again later, or
 * let the calling thread end, which releases it. Never reaps a child of Sonde's own.
 */
bool thread_stop_wait(struct thread_stop *stop, uint64_t deadline_ns);

/** The registers of a stopped thread. `raw` may be NULL. */
bool thread_stop_registers(const struct thread_stop *stop, struct unwind_regs *regs,
                           struct user_regs_struct *raw);

/**
 * Whether the stop broke into a wait, given the thread's registers. The kernel resumes most waits
 * by itself; this arranges it for those that would fail with EINTR, whose timeouts start anew.
 */
bool thread_stop_resume_wait(const struct thread_stop *stop, const struct user_regs_struct *raw);

/** Whether the stop interrupted a system call. */
bool thread_stop_was_waiting(const struct user_regs_struct *raw);

/** Resumes a stopped thread. One that job control had stopped stays stopped. */
void thread_stop_release(struct thread_stop *stop);

/** Finds out, without disturbing it, whether a process can be traced. */
MUST_USE struct error *thread_stop_check(pid_t pid);

/** Why `pid` cannot be traced, given the errno of a request, with the smallest remedy. */
struct error *thread_stop_explain(pid_t pid, int error_number);

/** Copies the memory of `tid` up to the first unreadable page, and returns how much that was. */
size_t thread_read_memory(pid_t tid, uint64_t address, void *buffer, size_t size);
