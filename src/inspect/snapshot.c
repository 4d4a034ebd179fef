#include "inspect/snapshot.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/hash.h"
#include "capture/live_stack.h"
#include "capture/procfs.h"
#include "inspect/blockers.h"
#include "inspect/registers_x86_64.h"
#include "inspect/restarted_call.h"

#define STOP_TIMEOUT_NS (10 * NS_PER_SECOND)
// A thread in uninterruptible sleep may never stop, and the others must not wait long for it.
#define PATIENCE_NS (20 * NS_PER_MS)

enum {
    MAX_LISTINGS = 8
};

static int compare_threads(const void *a, const void *b)
{
    return COMPARE(((const struct thread_snapshot *)a)->status.tid,
                   ((const struct thread_snapshot *)b)->status.tid);
}

static bool read_status(pid_t pid, struct thread_snapshot *thread)
{
    struct thread_status *status = &thread->status;
    struct proc_stat stat;
    if (!proc_thread_stat(pid, status->tid, &stat))
        return false;
    status->state = stat.state;
    snprintf(status->name, sizeof(status->name), "%s", stat.name);
    uint64_t inner_tid = (uint64_t)status->tid;
    proc_status_number(status->tid, "NSpid", 10, &inner_tid);
    thread->inner_tid = (pid_t)inner_tid;
    return true;
}

static void add_new_threads(struct snapshot *snapshot)
{
    CLEANUP(vec_deinit) pid_vec tids = {0};
    proc_list_threads(snapshot->pid, &tids);
    CLEANUP(map_deinit) struct map known = {0};
    VEC_EACH (thread, &snapshot->threads)
        *map_slot(&known, (uint64_t)thread->status.tid) = true;
    VEC_EACH (tid, &tids) {
        struct thread_snapshot thread = {.status = {.tid = *tid, .syscall = NO_SYSCALL}};
        if (!map_find(&known, (uint64_t)*tid) && read_status(snapshot->pid, &thread))
            VEC_PUSH(&snapshot->threads, thread);
    }
}

static bool has_ended(pid_t pid, pid_t tid)
{
    struct proc_stat stat;
    return !proc_thread_stat(pid, tid, &stat) || stat.state == 'Z' || stat.state == 'X';
}

static bool cannot_stop(pid_t pid, pid_t tid)
{
    struct proc_stat stat;
    return !proc_thread_stat(pid, tid, &stat) || stat.state == 'D' || stat.state == 'Z';
}

static void await_stop(pid_t pid, struct thread_stop *stop, uint64_t asked_ns)
{
    for (uint64_t waited_ns = PATIENCE_NS; waited_ns < STOP_TIMEOUT_NS; waited_ns += PATIENCE_NS) {
        thread_stop_wait(stop, asked_ns + waited_ns);
        if (stop->state != THREAD_REQUESTED || cannot_stop(pid, stop->tid))
            return;
    }
}

/** Stops the threads from `first` on. Sets `*refusal` to the errno of one that would not be. */
static void stop_threads(struct snapshot *snapshot, size_t first, int *refusal)
{
    uint64_t now_ns = monotonic_ns();
    for (size_t i = first; i < snapshot->threads.count; i++) {
        struct thread_snapshot *thread = &snapshot->threads.items[i];
        bool wanted = !snapshot->only_tid || thread->status.tid == snapshot->only_tid;
        if (!wanted || thread->status.state == 'Z')
            continue;
        int code = thread_stop_request(&thread->stop, thread->status.tid);
        // The kernel answers EPERM for a thread that has just ended, too.
        if (code && code != ESRCH && !has_ended(snapshot->pid, thread->status.tid)) {
            *refusal = code;
            snapshot->refused_count++;
        }
    }
    for (size_t i = first; i < snapshot->threads.count; i++)
        await_stop(snapshot->pid, &snapshot->threads.items[i].stop, now_ns);
}

/** For a thread that will not stop, /proc still gives the system call, SP and PC. */
static void read_without_stopping(pid_t pid, struct thread_snapshot *thread)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct proc_syscall call;
    if (!proc_read(&text, "/proc/%d/task/%d/syscall", pid, thread->status.tid) ||
        !proc_parse_syscall(text.data, &call))
        return;
    thread->status.syscall = call.number;
    memcpy(thread->syscall_arguments, call.arguments, sizeof(call.arguments));
    unwind_regs_set(&thread->regs, UNWIND_REG_SP, call.sp);
    unwind_regs_set(&thread->regs, UNWIND_REG_PC, call.pc);
}

static void copy_thread(pid_t pid, struct thread_snapshot *thread, uint64_t main_stack_start)
{
    uint64_t thread_pointer = 0;
    if (thread->stop.state == THREAD_STOPPED)
        thread_pointer = registers_read(thread);
    else if (thread->stop.state == THREAD_REQUESTED)
        read_without_stopping(pid, thread);
    if (!thread->regs.known)
        return;
    if (thread->status.syscall == SYS_restart_syscall)
        thread->status.syscall = restarted_call(thread);
    struct stack_tops tops = {main_stack_start, thread_pointer};
    thread->stack = live_stack_copy(thread->status.tid, thread->regs.value[UNWIND_REG_SP], tops,
                                    &thread->stack_bytes);
}

static uint64_t find_main_stack_start(const struct snapshot *snapshot)
{
    struct proc_stat stat;
    VEC_EACH (thread, &snapshot->threads)
        if (proc_thread_stat(snapshot->pid, thread->status.tid, &stat) && stat.stack_start)
            return stat.stack_start;
    return 0;
}

static void drop_threads_not_taken(struct snapshot *snapshot)
{
    size_t kept = 0;
    VEC_EACH (thread, &snapshot->threads)
        if (thread->stop.state == THREAD_STOPPED || (thread->stop.state == THREAD_REQUESTED &&
                                                     !has_ended(snapshot->pid, thread->status.tid)))
            snapshot->threads.items[kept++] = *thread;
        else
            buffer_deinit(&thread->stack_bytes);
    snapshot->threads.count = kept;
}

struct error *snapshot_take(pid_t pid, pid_t only_tid, struct snapshot *snapshot)
{
    snapshot->pid = pid;
    snapshot->only_tid = only_tid;
    add_new_threads(snapshot);
    uint64_t main_stack_start = find_main_stack_start(snapshot);
    int refusal = ESRCH;
    snapshot->began_ns = monotonic_ns();
    // A thread may have started another just before it stopped.
    for (size_t stopped = 0, round = 0; stopped < snapshot->threads.count; round++) {
        stop_threads(snapshot, stopped, &refusal);
        stopped = snapshot->threads.count;
        if (round < MAX_LISTINGS && !only_tid)
            add_new_threads(snapshot);
    }
    VEC_SORT(&snapshot->threads, compare_threads);
    VEC_EACH (thread, &snapshot->threads)
        copy_thread(pid, thread, main_stack_start);
    blockers_find(snapshot);
    drop_threads_not_taken(snapshot);
    if (!snapshot->threads.count)
        return thread_stop_explain(pid, refusal);
    return NULL;
}

void snapshot_release(struct snapshot *snapshot)
{
    // Timed first, since a thread that is let go may take this one's CPU.
    if (!snapshot->held_ns)
        snapshot->held_ns = monotonic_ns() - snapshot->began_ns;
    VEC_EACH (thread, &snapshot->threads) {
        thread_stop_wait(&thread->stop, 0);
        thread_stop_release(&thread->stop);
    }
}

void snapshot_deinit(struct snapshot *snapshot)
{
    snapshot_release(snapshot);
    VEC_EACH (thread, &snapshot->threads)
        buffer_deinit(&thread->stack_bytes);
    vec_deinit(&snapshot->threads);
    *snapshot = (struct snapshot){0};
}
