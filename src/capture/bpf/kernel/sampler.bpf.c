/* The programs of the `bpf` engine. The host loads those that a recording needs. */
#include "capture/bpf/kernel/sample.h"
#include "capture/bpf/kernel/waits.h"

SEC("perf_event")
int on_tick(struct overflow *overflow)
{
    struct target target;
    if (!find_target(bpf_get_current_task_btf(), &target))
        return 0;
    struct scratch *scratch = sample_begin(target.thread, EBPF_SAMPLE_EVENT);
    if (!scratch)
        return 0;
    scratch->sample.weight = overflow->sample_period;
    if ((overflow->regs.cs & PRIVILEGE_MASK) == 0) {
        long size =
            bpf_get_stack(overflow, scratch->words, EBPF_MAX_KERNEL_FRAMES * sizeof(uint64_t), 0);
        scratch->sample.kernel_words = size > 0 ? size / sizeof(uint64_t) : 0;
    }
    sample_add_user_stack(scratch, target.process);
    sample_send(scratch);
    return 0;
}
