/* The programs of the `bpf` engine. The host loads those that a recording needs. */
#include "capture/bpf/kernel/sample.h"
#include "capture/bpf/kernel/waits.h"

enum {
    SCALE_BITS = 10,
    MAX_COUNTED_EVENTS = 64,
    WINDOW_PERIODS = 100,
    STRIDE_DIVISOR = 32,
};

struct event_count {
    uint64_t window_start_ns;
    uint64_t in_window;
    uint64_t unsampled;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, MAX_COUNTED_EVENTS);
    __type(key, uint32_t);
    __type(value, struct event_count);
} event_counts SEC(".maps");

/*
 * How many occurrences a sample of this one stands for, or 0 to take none. The first few in each
 * window are all taken; then the stride grows with the count, so the samples grow as its logarithm.
 */
static __always_inline uint64_t count_occurrence(uint32_t metric)
{
    struct event_count *count = bpf_map_lookup_elem(&event_counts, &metric);
    if (!count)
        return 1;
    uint64_t now_ns = bpf_ktime_get_ns();
    if (now_ns - count->window_start_ns > WINDOW_PERIODS * control.period_ns) {
        count->window_start_ns = now_ns;
        count->in_window = 0;
    }
    uint64_t weight = ++count->unsampled;
    if (weight <= count->in_window++ / STRIDE_DIVISOR)
        return 0;
    count->unsampled = 0;
    return weight;
}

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
    uint64_t cookie = bpf_get_attach_cookie(overflow);
    uint64_t weight = cookie >> 32;
    if (weight == EBPF_WEIGH_BY_PERIOD)
        weight = scaled_period(overflow);
    else if (weight == EBPF_WEIGH_BY_COUNT)
        weight = count_occurrence((uint32_t)cookie);
    struct scratch *scratch = weight ? sample_begin(target.thread, EBPF_SAMPLE_EVENT) : NULL;
    if (!scratch)
        return 0;
    scratch->sample.detail = (int32_t)cookie;
    scratch->sample.weight = weight;
    if ((overflow->regs.cs & PRIVILEGE_MASK) == 0) {
        long size =
            bpf_get_stack(overflow, scratch->words, EBPF_MAX_KERNEL_FRAMES * sizeof(uint64_t), 0);
        scratch->sample.kernel_words = size > 0 ? size / sizeof(uint64_t) : 0;
    }
    sample_add_user_stack(scratch, target.process);
    sample_send(scratch);
    return 0;
}
