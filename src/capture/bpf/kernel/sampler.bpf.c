/* The programs of the `bpf` engine. The host loads those that a recording needs. */
#include "capture/bpf/kernel/sample.h"
#include "capture/bpf/kernel/waits.h"

enum {
    SCALE_BITS = 10
};

/* A counter that takes turns with others stands for the time that it was left out, too. */
static __always_inline uint64_t scaled_period(struct overflow *overflow)
{
    struct bpf_perf_event_value value;
    if (bpf_perf_prog_read_value((void *)overflow, &value, sizeof(value)) != 0 || !value.running)
        return overflow->sample_period;
    return overflow->sample_period * ((value.enabled << SCALE_BITS) / value.running) >> SCALE_BITS;
}

SEC("perf_event")
int on_tick(struct overflow *overflow)
{
    struct target target;
    if (!find_target(bpf_get_current_task_btf(), &target))
        return 0;
    struct scratch *scratch = sample_begin(target.thread, EBPF_SAMPLE_EVENT);
    if (!scratch)
        return 0;
    uint64_t cookie = bpf_get_attach_cookie(overflow);
    scratch->sample.detail = (int32_t)cookie;
    scratch->sample.weight = cookie >> 32 ?: scaled_period(overflow);
    if ((overflow->regs.cs & PRIVILEGE_MASK) == 0) {
        long size =
            bpf_get_stack(overflow, scratch->words, EBPF_MAX_KERNEL_FRAMES * sizeof(uint64_t), 0);
        scratch->sample.kernel_words = size > 0 ? size / sizeof(uint64_t) : 0;
    }
    sample_add_user_stack(scratch, target.process);
    sample_send(scratch);
    return 0;
}
