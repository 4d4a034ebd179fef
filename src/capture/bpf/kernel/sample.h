/* Making a sample: sample_begin(), then its stacks, then sample_send() or sample_drop(). */
#pragma once

#include "capture/bpf/kernel/copy.h"
#include "capture/bpf/kernel/target.h"

enum {
    WAKE_FILL_DIVISOR = 4,
    MIN_WAKE_INTERVAL_NS = 4000000,
};

/* A wake-up costs the target more than a walk does, so the host mostly comes by on its own. */
static __always_inline bool send_record(void *record, uint64_t size, bool is_urgent)
{
    bool wakes = is_urgent || bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) >
                                  bpf_ringbuf_query(&records, BPF_RB_RING_SIZE) / WAKE_FILL_DIVISOR;
    if (bpf_ringbuf_output(&records, record, size,
                           wakes ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP) == 0)
        return true;
    __sync_fetch_and_add(&control.lost_samples, 1);
    return false;
}

static __always_inline struct scratch *claim_scratch(void)
{
    for (uint32_t attempt = 0; attempt < EBPF_MAX_SLOTS_PER_CPU; attempt++) {
        if (attempt == control.slots_per_cpu)
            break;
        uint32_t slot = bpf_get_smp_processor_id() * control.slots_per_cpu + attempt;
        struct scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
        if (scratch && __sync_lock_test_and_set(&scratch->is_busy, true) == false) {
            scratch->sample.record.slot = slot;
            return scratch;
        }
    }
    __sync_fetch_and_add(&control.lost_samples, 1);
    return NULL;
}

static __always_inline struct scratch *sample_begin(const struct ebpf_task *thread,
                                                    enum ebpf_sample_kind kind)
{
    struct scratch *scratch = claim_scratch();
    if (!scratch)
        return NULL;
    struct ebpf_record record = scratch->sample.record;
    scratch->sample = (struct ebpf_sample){
        .record = record,
        .time_ns = bpf_ktime_get_ns(),
        .pid = thread->pid,
        .tid = thread->tid,
        .kind = kind,
    };
    return scratch;
}

static __always_inline void sample_drop(struct scratch *scratch)
{
    *(volatile uint32_t *)&scratch->is_busy = false;
}

VERIFIED_ALONE int sample_send(struct scratch *scratch)
{
    if (!scratch)
        return false;
    struct ebpf_sample *sample = &scratch->sample;
    uint64_t words = (uint64_t)sample->kernel_words + sample->user_words;
    OPAQUE(words);
    /* The sooner the host sees a miss, the fewer follow. */
    bool is_urgent = sample->form == EBPF_STACK_COPIED &&
                     sample->time_ns - control.last_wake_ns > MIN_WAKE_INTERVAL_NS;
    if (is_urgent)
        control.last_wake_ns = sample->time_ns;
    bool is_sent = words <= MAX_SAMPLE_WORDS &&
                   send_record(sample, sizeof(*sample) + words * sizeof(uint64_t), is_urgent);
    sample_drop(scratch);
    return is_sent;
}

/* False for a task that is not running user code at all. */
static __always_inline bool load_user_regs(struct task_struct *task, struct saved_regs *regs)
{
    bpf_probe_read_kernel(regs, sizeof(*regs), (void *)bpf_task_pt_regs(task));
    return task->mm && !(task->flags & (PF_KTHREAD | PF_IO_WORKER)) && regs->ip &&
           !BPF_CORE_READ_BITFIELD_PROBED(task, in_execve);
}

/* Makes the sample's user words the registers, for the host to unwind from. */
static __always_inline void put_regs(struct scratch *scratch, enum ebpf_stack_form form,
                                     uint64_t missed_address)
{
    uint64_t first = scratch->sample.kernel_words;
    OPAQUE(first);
    if (first > EBPF_MAX_KERNEL_FRAMES)
        return;
    __builtin_memcpy(&scratch->words[first], &scratch->regs, sizeof(scratch->regs));
    scratch->words[first + EBPF_REGS_WORDS] = missed_address;
    scratch->sample.user_words = EBPF_REGS_WORDS + 1;
    scratch->sample.form = form;
}

/* Adds the current thread's user stack, after any kernel words. */
VERIFIED_ALONE int sample_add_user_stack(struct scratch *scratch, struct ebpf_task *process)
{
    struct task_struct *task = bpf_get_current_task_btf();
    if (!scratch || !process || !load_user_regs(task, &scratch->regs))
        return 0;
    if ((uint16_t)scratch->regs.cs != USER_CS_64_BIT) {
        put_regs(scratch, EBPF_STACK_COPIED, 0); // without a stack, the host keeps just the leaf
        scratch->sample.record.sequence++;
        return 0;
    }
    uint32_t epoch = current_epoch(task, process);
    scratch->return_probes = 0;
    if (bpf_core_field_exists(task->utask) && task->utask)
        scratch->return_probes = (uint64_t)BPF_CORE_READ(task, utask, return_instances);
    if (walk_stack(scratch, epoch)) {
        scratch->sample.form = EBPF_STACK_WALKED;
        return 0;
    }
    scratch->sample.generation = epoch;
    put_regs(scratch, EBPF_STACK_COPIED, unwind_frame_address(&scratch->frame));
    copy_stack(scratch);
    return 0;
}
