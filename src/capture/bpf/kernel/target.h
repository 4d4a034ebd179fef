/* Which tasks belong to the target, under which ids, and when their code may have changed. */
#pragma once

#include "capture/bpf/kernel/cgroup.h"

/* The number of a struct pid in Sonde's namespace, or 0. The stock helper knows only one level. */
VERIFIED_ALONE int visible_id(uint64_t address)
{
    struct pid *pid = (struct pid *)address;
    uint64_t numbers = (uint64_t)&pid->numbers;
    unsigned int deepest = BPF_CORE_READ(pid, level);
    for (uint64_t level = 0; level <= MAX_PID_NAMESPACE_LEVEL && level <= deepest; level++) {
        struct upid *number = (struct upid *)(numbers + level * bpf_core_type_size(struct upid));
        if (BPF_CORE_READ(number, ns, ns.inum) == control.pid_namespace)
            return BPF_CORE_READ(number, nr);
    }
    return 0;
}

static __always_inline struct ebpf_task *task_state(struct task_struct *task, bool create)
{
    return bpf_task_storage_get(&tasks, task, NULL, create ? BPF_LOCAL_STORAGE_GET_F_CREATE : 0);
}

/* The ids are kept because an exiting task runs on for a while after the kernel has freed them. */
static __always_inline void translate_ids(struct task_struct *task, struct ebpf_task *thread)
{
    if (thread->global_tid == (uint32_t)task->pid)
        return;
    thread->pid = visible_id((uint64_t)BPF_CORE_READ(task, group_leader, thread_pid));
    thread->tid = visible_id((uint64_t)BPF_CORE_READ(task, thread_pid));
    thread->global_tid = task->pid;
}

static __always_inline bool is_in_cgroup(struct task_struct *task, struct ebpf_task *thread)
{
    uint64_t cgroups = (uint64_t)BPF_CORE_READ(task, cgroups);
    if (thread->checked_cgroups != cgroups) {
        thread->is_in_cgroup = cgroup_set_has_target(cgroups);
        thread->checked_cgroups = cgroups;
    }
    return thread->is_in_cgroup;
}

struct target {
    struct ebpf_task *process;
    struct ebpf_task *thread;
};

static __always_inline bool find_target(struct task_struct *task, struct target *target)
{
    if (task->pid == 0) // the idle task
        return false;
    bool is_tree = control.filter == EBPF_FILTER_TREE;
    struct ebpf_task *process = task_state(task->group_leader, !is_tree);
    if (!process || (is_tree && !process->is_target))
        return false;
    if (process->is_held && (task->group_leader->flags & PF_FORKNOEXEC))
        return false;
    struct ebpf_task *thread = task_state(task, true);
    if (!thread)
        return false;
    translate_ids(task, thread);
    if (!thread->pid || (control.filter == EBPF_FILTER_CGROUP && !is_in_cgroup(task, thread)))
        return false;
    *target = (struct target){process, thread};
    return true;
}

/*
 * Gives the process a new epoch, which retires its rules at once, if it has run exec or now has
 * less code than before. The host learns of neither until later, and of munmap never.
 */
static __always_inline uint32_t current_epoch(struct task_struct *task, struct ebpf_task *process)
{
    uint64_t code_pages = task->mm->exec_vm;
    if (!process->epoch || process->exec_id != task->self_exec_id ||
        code_pages < process->code_pages) {
        process->epoch = __sync_fetch_and_add(&control.last_epoch, 1) + 1;
        process->exec_id = task->self_exec_id;
    }
    if (process->code_pages != code_pages)
        process->code_pages = code_pages;
    return process->epoch;
}

/* This fires before a library is mapped, so it sees the dip even if one of equal size follows. */
SEC("raw_tp/vm_unmapped_area")
int on_address_search(void *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct ebpf_task *process = task_state(task->group_leader, false);
    if (process && process->epoch)
        current_epoch(task, process);
    return 0;
}

/* Threads are marked too: one that runs exec becomes the leader. */
SEC("tp_btf/sched_process_fork")
int on_fork(uint64_t *arguments)
{
    struct task_struct *parent = (struct task_struct *)arguments[0];
    struct task_struct *child = (struct task_struct *)arguments[1];
    struct target target;
    if (!find_target(parent, &target))
        return 0;
    struct ebpf_task *thread = task_state(child, true);
    if (!thread)
        return 0;
    thread->is_target = true;
    translate_ids(child, thread);
    if (control.tracks_waits) {
        thread->wait_cause = EBPF_WAIT_CPU;
        thread->wait_start_ns = bpf_ktime_get_ns();
    }
    return 0;
}
