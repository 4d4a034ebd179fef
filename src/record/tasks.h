/*
 * The processes and threads of a recording as they are at the event in hand. An ended thread is
 * kept for a while, since the kernel goes on sampling it as it exits. A process lasts as long as
 * any of its threads, the main one or not.
 */
#pragma once

#include "capture/procfs.h"
#include "record/address_space.h"

struct process {
    pid_t pid;
    pid_t parent;
    char name[PROC_NAME_SIZE];
    struct address_space space;
    struct code_file *executable;
    uint32_t thread_count;
    bool mappings_known; // events have told them all since exec, or /proc has
    bool in_exec;        // it has yet to be seen running its new program
    bool described;      // for the recorder
    uint64_t reload_ns;  // when /proc may next be searched for mappings
};

/** A frame of a thread's previous stack, from the root. */
struct resolved_frame {
    uint64_t pc;
    stack_id stack;
};

struct task {
    pid_t tid;
    struct process *process;
    char name[PROC_NAME_SIZE];
    uint64_t ended_ns; // 0 while it runs

    // In the present profile.
    thread_id thread; // 0 until it is sampled under its present names
    labels_id labels;
    stack_id last_user_stack;
    VEC(struct resolved_frame) frames;
    stack_id frames_root;
    uint64_t frames_version; // of the address space that they were resolved in
    uint64_t frames_epoch;   // new whenever they are forgotten
};

/** Set `files`, and zero the rest. */
struct tasks {
    struct code_files *files;
    struct map processes; // by pid
    struct map threads;   // by tid
    uint64_t swept_ns;
};

void tasks_deinit(struct tasks *tasks);

/** Follows a mapping, fork, exec, exit, name or loss event. Ignores the other kinds. */
void tasks_apply(struct tasks *tasks, const struct raw_event *event);

/** The thread, which is added if new. Valid until the next event is applied. */
struct task *tasks_thread(struct tasks *tasks, pid_t pid, pid_t tid);

/** The same for an id that rests on the process's own word. NULL if it is another process's. */
struct task *tasks_claimed_thread(struct tasks *tasks, pid_t pid, pid_t tid);

/** NULL if unknown. */
struct process *tasks_find_process(const struct tasks *tasks, pid_t pid);

/** In a live recording, reads from /proc the mappings that no event has told. */
void tasks_complete_mappings(struct tasks *tasks, struct process *process, uint64_t time_ns);

/** The same after a walk has left all known code, unless it was tried lately. True if any are new.
 */
bool tasks_look_for_mappings(struct tasks *tasks, struct process *process, uint64_t time_ns);

/** For going through `threads.entries` and `processes.entries`. */
static inline void *tasks_entry(const struct map_entry *entry)
{
    return (void *)(uintptr_t)entry->value;
}
