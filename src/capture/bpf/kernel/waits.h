/*
 * Time off the CPU. A stack can be read only as its thread leaves the CPU, before the length of
 * the wait is known. So each distinct stack is sent once, under a key, and waits name that key.
 */
#pragma once

#include "capture/bpf/kernel/known_stacks.h"

/* A short wait is kept with a chance in proportion to its length, and weighs the threshold. */
VERIFIED_ALONE int report_wait(const struct ebpf_task *thread, uint64_t start_ns, uint64_t end_ns)
{
    if (!thread || !start_ns || end_ns <= start_ns)
        return 0;
    uint64_t length_ns = end_ns - start_ns;
    uint64_t threshold_ns = thread->is_long_wait ? 0 : control.period_ns;
    if (length_ns < threshold_ns && bpf_get_prandom_u32() * threshold_ns >> 32 >= length_ns)
        return 0;
    struct ebpf_sample sample = {
        .time_ns = end_ns,
        .weight = length_ns < threshold_ns ? threshold_ns : length_ns,
        .stack_key = thread->wait_stack_key,
        .pid = thread->pid,
        .tid = thread->tid,
        .detail = thread->wait_syscall,
        .kind = EBPF_SAMPLE_WAIT,
        .form = thread->wait_stack_key ? EBPF_STACK_KNOWN : EBPF_STACK_NONE,
        .wait_cause = thread->wait_cause,
    };
    send_record(&sample, sizeof(sample), false);
    return 0;
}

/* Reports the wait so far. It goes on from `next_start_ns`, or ends if that is 0. */
static __always_inline void cut_wait(struct ebpf_task *thread, uint64_t now_ns,
                                     uint64_t next_start_ns)
{
    /* A sweep on another CPU may be cutting it too; whoever swaps the start reports. */
    uint64_t start_ns = thread->wait_start_ns;
    if (!next_start_ns)
        start_ns = __sync_lock_test_and_set(&thread->wait_start_ns, 0);
    else if (!start_ns || __sync_val_compare_and_swap(&thread->wait_start_ns, start_ns,
                                                      next_start_ns) != start_ns)
        return;
    report_wait(thread, start_ns, now_ns);
}

static __always_inline enum ebpf_wait_cause wait_cause(struct task_struct *task, bool is_preempted)
{
    if (is_preempted || task->__state == TASK_RUNNING)
        return EBPF_WAIT_CPU;
    if (task->__state & TASK_STOPPED_OR_TRACED)
        return EBPF_WAIT_STOPPED;
    return BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait) ? EBPF_WAIT_DISK : EBPF_WAIT_BLOCKED;
}

static __always_inline void start_wait(struct ebpf_task *thread, struct scratch *scratch)
{
    thread->wait_syscall = (int32_t)scratch->regs.orig_ax;
    /* The host may forget a key that goes unused, so keys change every four seconds. */
    scratch->cache_owner += (bpf_ktime_get_ns() >> 32) * UNWIND_HASH_MULTIPLIER;
    thread->wait_stack_key = define_stack(scratch);
    thread->is_long_wait = false;
    thread->wait_start_ns = bpf_ktime_get_ns();
}

static __always_inline void begin_wait(struct task_struct *task, bool is_preempted)
{
    struct target target;
    if ((task->__state & TASK_DEAD) || !find_target(task, &target))
        return;
    struct ebpf_task *thread = target.thread;
    struct scratch *scratch = sample_begin(thread, EBPF_SAMPLE_DEFINITION);
    if (!scratch)
        return;
    sample_add_user_stack(scratch, target.process);
    thread->wait_cause = wait_cause(task, is_preempted);
    start_wait(thread, scratch);
}

SEC("tp_btf/sched_switch")
int on_switch(uint64_t *arguments)
{
    if (!control.tracks_waits)
        return 0;
    begin_wait((struct task_struct *)arguments[1], (bool)arguments[0]);
    struct ebpf_task *next = task_state((struct task_struct *)arguments[2], false);
    if (next && next->wait_start_ns)
        cut_wait(next, bpf_ktime_get_ns(), 0);
    return 0;
}

/* From here on the thread waits only for a CPU. */
SEC("tp_btf/sched_wakeup")
int on_wakeup(uint64_t *arguments)
{
    struct ebpf_task *thread = task_state((struct task_struct *)arguments[0], false);
    if (!control.tracks_waits || !thread || !thread->wait_start_ns)
        return 0;
    uint64_t now_ns = bpf_ktime_get_ns();
    cut_wait(thread, now_ns, now_ns);
    thread->wait_cause = EBPF_WAIT_CPU;
    thread->is_long_wait = false;
    return 0;
}

/* For a thread that was asleep before tracking began. Its memory is out of reach from here. */
static __always_inline void open_wait(struct task_struct *task, struct ebpf_task *thread)
{
    if (task->__state == TASK_RUNNING || task->exit_state || thread->wait_start_ns)
        return;
    struct scratch *scratch = sample_begin(thread, EBPF_SAMPLE_DEFINITION);
    if (!scratch)
        return;
    if (load_user_regs(task, &scratch->regs))
        put_regs(scratch, EBPF_STACK_ASLEEP, 0);
    thread->wait_cause = wait_cause(task, false);
    start_wait(thread, scratch);
    if (*(volatile unsigned int *)&task->__state == TASK_RUNNING) // it woke meanwhile
        thread->wait_start_ns = 0;
}

SEC("iter/task")
int sweep_waits(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct target target;
    if (!task || !find_target(task, &target))
        return 0;
    uint64_t now_ns = bpf_ktime_get_ns();
    uint64_t start_ns = target.thread->wait_start_ns;
    if (control.sweep == EBPF_SWEEP_OPEN) {
        open_wait(task, target.thread);
    } else if (control.sweep == EBPF_SWEEP_CLOSE) {
        cut_wait(target.thread, now_ns, 0);
    } else if (start_ns && start_ns + EBPF_LONG_WAIT_NS <= now_ns) {
        target.thread->is_long_wait = true;
        cut_wait(target.thread, now_ns, now_ns);
    }
    return 0;
}
