#include "capture/ptrace/thread_stop.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/privilege.h"
#include "capture/procfs.h"

// A thread on another CPU stops within microseconds; after that, give it this CPU.
#define SPIN_NS (30 * NS_PER_US)
#define LONGEST_NAP_NS NS_PER_MS

enum {
    PAGE_BYTES = 4096,
    PAGES_PER_READ = 64,
    PTRACE_EVENT_SHIFT = 8, // of an event's number in si_status
    YAMA_ADMIN_ONLY = 2,
    YAMA_NO_ATTACH = 3,
};

int thread_stop_request(struct thread_stop *stop, pid_t tid)
{
    *stop = (struct thread_stop){.tid = tid};
    if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) != 0)
        return errno;
    stop->state = THREAD_REQUESTED;
    // This fails only if the thread is ending, which the wait then reports.
    ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    return 0;
}

/** A traced thread's end reaches its parent only after the tracer has collected it. */
static void collect_end(pid_t tid)
{
    struct proc_stat stat;
    uint64_t pid = 0;
    proc_status_number(tid, "Tgid", 10, &pid);
    bool is_own_child =
        (pid_t)pid == tid && proc_thread_stat(tid, tid, &stat) && stat.parent == getpid();
    if (!is_own_child)
        waitpid(tid, NULL, __WALL | WNOHANG);
}

static void poll_state(struct thread_stop *stop)
{
    // The stop is left uncollected: were Sonde killed after collecting it, its signal would be
    // lost.
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)stop->tid, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL)) {
        stop->state = THREAD_RELEASED;
    } else if (info.si_pid && info.si_code == CLD_TRAPPED) {
        stop->state = THREAD_STOPPED;
        stop->pending_signal = info.si_status >> PTRACE_EVENT_SHIFT ? 0 : info.si_status;
    } else if (info.si_pid && info.si_code != CLD_STOPPED) {
        collect_end(stop->tid);
        stop->state = THREAD_RELEASED;
    }
}

bool thread_stop_wait(struct thread_stop *stop, uint64_t deadline_ns)
{
    uint64_t start_ns = monotonic_ns();
    while (stop->state == THREAD_REQUESTED) {
        poll_state(stop);
        uint64_t now_ns = monotonic_ns();
        if (stop->state != THREAD_REQUESTED || now_ns >= deadline_ns)
            break;
        if (now_ns - start_ns > SPIN_NS) {
            struct timespec nap = timespec_from_ns(MIN((now_ns - start_ns) / 4, LONGEST_NAP_NS));
            nanosleep(&nap, NULL);
        }
    }
    return stop->state == THREAD_STOPPED;
}

bool thread_stop_registers(const struct thread_stop *stop, struct unwind_regs *regs,
                           struct user_regs_struct *raw)
{
    struct user_regs_struct user_regs;
    if (ptrace(PTRACE_GETREGS, stop->tid, NULL, &user_regs) != 0)
        return false;
    unwind_regs_from_ptrace(regs, &user_regs);
    if (raw)
        *raw = user_regs;
    return true;
}

void thread_stop_release(struct thread_stop *stop)
{
    if (stop->state != THREAD_STOPPED)
        return;
    if (ptrace(PTRACE_DETACH, stop->tid, NULL, (long)stop->pending_signal) == 0) {
        stop->state = THREAD_RELEASED;
        return;
    }
    // It was killed while it was stopped.
    stop->state = THREAD_REQUESTED;
    poll_state(stop);
}

static struct error *explain_yama(struct error *refusal, long scope)
{
    if (scope == YAMA_NO_ATTACH)
        return error_hint(refusal, "kernel.yama.ptrace_scope is 3, which forbids all tracing "
                                   "until the machine is restarted");
    return error_hint(refusal,
                      "kernel.yama.ptrace_scope is %ld; use sudo,%s or allow it with: sudo sysctl "
                      "kernel.yama.ptrace_scope=0",
                      scope, scope < YAMA_ADMIN_ONLY ? " let Sonde start the command," : "");
}

/** Process 0 does not exist, so any answer but ESRCH comes from a filter. */
static bool ptrace_is_filtered(void)
{
    return ptrace(PTRACE_SEIZE, 0, NULL, NULL) != 0 && errno != ESRCH;
}

struct error *thread_stop_explain(pid_t pid, int error_number)
{
    uint64_t tracer = 0, owner = 0;
    if (error_number == ESRCH || !proc_status_number(pid, "Uid", 10, &owner))
        return error_new(ERROR_NOT_FOUND, "there is no process %d", pid);
    if (ptrace_is_filtered())
        return error_hint(error_new(ERROR_UNSUPPORTED, "a seccomp filter blocks ptrace"),
                          "in Docker, run the container with --cap-add SYS_PTRACE");
    if (!proc_is_running(pid))
        return error_new(ERROR_NOT_FOUND, "process %d has ended", pid);
    struct error *refusal = error_errno(error_number, "cannot trace process %d", pid);
    if (proc_status_number(pid, "TracerPid", 10, &tracer) && tracer)
        return error_hint(refusal, "process %d is tracing it already; detach that", (int)tracer);
    bool capable = privilege_has_capability(CAP_SYS_PTRACE);
    if (!capable && owner != geteuid())
        return error_hint(refusal, "it belongs to another user; use sudo");
    long scope = 0;
    proc_sysctl("kernel/yama/ptrace_scope", &scope);
    if (scope == YAMA_NO_ATTACH || (scope > 0 && !capable))
        return explain_yama(refusal, scope);
    return capable ? refusal
                   : error_hint(refusal, "it is privileged or not dumpable; use sudo, or in "
                                         "Docker --cap-add SYS_PTRACE");
}

static int open_memory(pid_t tid)
{
    CLEANUP(free_p) char *path = xasprintf("/proc/%d/mem", tid);
    return open(path, O_RDONLY | O_CLOEXEC);
}

struct error *thread_stop_check(pid_t pid)
{
    CLEANUP(buffer_deinit) struct buffer maps = {0};
    pid_t living = proc_read_maps(pid, &maps) ?: pid;
    // Opening a thread's memory takes the same right as tracing it.
    CLEANUP(close_p) int fd = open_memory(living);
    uint64_t tracer = 0;
    proc_status_number(living, "TracerPid", 10, &tracer);
    return fd < 0 || tracer || ptrace_is_filtered() ? thread_stop_explain(pid, EPERM) : NULL;
}

/** For where a seccomp filter allows tracing, but not process_vm_readv(). */
static size_t read_through_proc(pid_t tid, uint64_t address, void *buffer, size_t size)
{
    CLEANUP(close_p) int fd = open_memory(tid);
    ssize_t got = fd < 0 ? 0 : pread(fd, buffer, size, (off_t)address);
    return got > 0 ? (size_t)got : 0;
}

size_t thread_read_memory(pid_t tid, uint64_t address, void *buffer, size_t size)
{
    size_t done = 0;
    while (done < size) {
        // A partial read is promised only at the border between two ranges, so give one per page.
        struct iovec pages[PAGES_PER_READ];
        size_t page_count = 0, wanted = 0;
        while (page_count < PAGES_PER_READ && done + wanted < size) {
            uint64_t from = address + done + wanted;
            size_t length = MIN(PAGE_BYTES - from % PAGE_BYTES, size - done - wanted);
            pages[page_count++] = (struct iovec){(void *)from, length};
            wanted += length;
        }
        struct iovec local = {(char *)buffer + done, wanted};
        ssize_t got = process_vm_readv(tid, &local, 1, pages, page_count, 0);
        if (got < 0 && (errno == EPERM || errno == ENOSYS))
            return read_through_proc(tid, address, buffer, size);
        done += got > 0 ? (size_t)got : 0;
        if (got != (ssize_t)wanted)
            break;
    }
    return done;
}
