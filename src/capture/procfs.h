/* What /proc says about running processes. Any of them may end at any time: that is no error. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/vec.h"
#include "capture/event.h"

typedef VEC(pid_t) pid_vec;

enum {
    PROC_NAME_SIZE = 64,
    SYSCALL_ARGUMENTS = 6,
};

/** Replaces `text` with the file at a formatted path. False if it is unreadable or empty. */
PRINTF_LIKE(2) bool proc_read(struct buffer *text, const char *format, ...);

/** False if /proc belongs to another PID namespace, so that its numbers are not our ids. */
bool proc_is_ours(void);
MUST_USE struct error *proc_expect_ours(void);

/** The number in a file under /proc/sys, such as "kernel/perf_event_paranoid". */
bool proc_sysctl(const char *name, long *value);

/** The number after "KEY:" in a thread's status file. Of an id in each namespace, the innermost. */
bool proc_status_number(pid_t tid, const char *key, int base, uint64_t *value);

struct proc_stat {
    char name[PROC_NAME_SIZE];
    char state; // 'R', 'S', 'D', 'Z'...
    pid_t parent;
    uint64_t user_ns; // of the whole process, in steps of a clock tick
    uint64_t system_ns;
    uint64_t children_user_ns; // of the children that it has reaped
    uint64_t children_system_ns;
    uint64_t start_ticks; // tells a process from a later one with its id
    uint64_t stack_start; // changes on exec; 0 without the right to trace
    uint64_t code_end;    // likewise
    uint64_t virtual_size;
    uint32_t thread_count;
    uint32_t flags;  // the kernel's PF_*
    int exit_signal; // what its parent gets when it ends
};

bool proc_parse_stat(char *text, struct proc_stat *stat);
bool proc_process_stat(pid_t pid, struct proc_stat *stat);
bool proc_thread_stat(pid_t pid, pid_t tid, struct proc_stat *stat);

/** What all CPUs have spent since boot, in steps of a clock tick. Interrupts count as system. */
bool proc_machine_cpu_time(uint64_t *user_ns, uint64_t *system_ns);

/** Whether any thread of the process has yet to end. */
bool proc_is_running(pid_t pid);

/** The scheduler's accounts of a thread. They are exact while it is off its CPU. */
struct proc_schedstat {
    uint64_t run_ns;
    uint64_t queued_ns; // runnable, but waiting for a CPU
    uint64_t slices;
};

void proc_parse_schedstat(char *text, struct proc_schedstat *schedstat);
bool proc_schedstat(pid_t pid, pid_t tid, struct proc_schedstat *schedstat);

/** Where a thread waits, from its `syscall` file. */
struct proc_syscall {
    long number; // -1 outside a system call, and then there are no arguments
    uint64_t arguments[SYSCALL_ARGUMENTS];
    uint64_t sp;
    uint64_t pc;
};

/** False if the thread runs, or is ending. */
bool proc_parse_syscall(const char *text, struct proc_syscall *call);

// These append.
void proc_list_processes(pid_vec *pids);
void proc_list_threads(pid_t pid, pid_vec *tids);
void proc_list_children(pid_t pid, pid_vec *children);

bool pid_vec_has(const pid_vec *pids, pid_t pid);

typedef void proc_mapping_fn(void *context, const struct raw_mapping *mapping);

/** Visits the executable mappings in the text of a maps file, which it cuts into lines. */
void proc_parse_maps(char *text, proc_mapping_fn *visit, void *context);

/**
 * Reads the maps file of a process, through another thread if its main thread has ended. Returns
 * the thread that was used, or 0.
 */
pid_t proc_read_maps(pid_t pid, struct buffer *text);

/** The file that the process runs, for the caller to free; "" if unknown. */
char *proc_executable(pid_t pid);

/** Its cgroup in the v2 hierarchy, else in one of v1's, for the caller to free; "" if unknown. */
char *proc_cgroup(pid_t pid);

/** Raises Sonde's own limit on open files as far as allowed. False if it was there already. */
bool raise_open_file_limit(void);
