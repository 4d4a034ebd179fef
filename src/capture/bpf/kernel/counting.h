/* Counting calls: in all, by latency and by stack. */
#pragma once

#include "capture/bpf/kernel/known_stacks.h"
#include "capture/bpf/trace_protocol.h"

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, EBPF_MAX_PROBES);
    __uint(key_size, sizeof(uint32_t));
    __uint(value_size, sizeof(struct ebpf_probe_totals));
} totals SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, EBPF_MAX_STACK_COUNTS);
    __type(key, struct ebpf_probed_stack);
    __type(value, uint64_t);
} stack_counts SEC(".maps");

/* The stack pointer tells a recursive call from the ones around it. */
struct open_call {
    uint32_t tid;
    uint32_t probe;
    uint64_t sp;
};

/* When each began. Those that an exception or longjmp ended are forgotten in time. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, EBPF_MAX_OPEN_CALLS);
    __type(key, struct open_call);
    __type(value, uint64_t);
} open_calls SEC(".maps");

/* False if the map is full. */
static __always_inline bool count_in(void *map, const void *key)
{
    uint64_t *count = bpf_map_lookup_elem(map, key);
    if (!count) {
        const uint64_t zero = 0;
        bpf_map_update_elem(map, key, &zero, BPF_NOEXIST);
        count = bpf_map_lookup_elem(map, key);
    }
    if (count)
        __sync_fetch_and_add(count, 1);
    return count;
}

/* A stack that the kernel could not walk, or has no room to count, is sent as a sample. */
VERIFIED_ALONE int count_stack(const struct ebpf_task *thread, struct ebpf_task *process,
                               uint32_t probe)
{
    struct scratch *scratch = thread ? sample_begin(thread, EBPF_SAMPLE_EVENT) : NULL;
    if (!scratch)
        return 0;
    scratch->sample.detail = probe;
    scratch->sample.weight = 1;
    sample_add_user_stack(scratch, process);
    if (scratch->sample.form != EBPF_STACK_WALKED)
        return sample_send(scratch);
    struct ebpf_sample sample = scratch->sample;
    scratch->sample.kind = EBPF_SAMPLE_DEFINITION;
    struct ebpf_probed_stack stack = {define_stack(scratch), thread->pid, probe};
    if (!stack.stack_key || count_in(&stack_counts, &stack))
        return 0;
    sample.form = EBPF_STACK_KNOWN;
    sample.stack_key = stack.stack_key;
    sample.user_words = 0;
    return send_record(&sample, sizeof(sample), false);
}

static __always_inline struct open_call open_call_of(const struct ebpf_site *site, uint64_t sp)
{
    return (struct open_call){(uint32_t)bpf_get_current_pid_tgid(), site->probe, sp};
}

static __always_inline void count_call(const struct ebpf_site *site, const struct target *target)
{
    uint32_t probe = site->probe;
    struct ebpf_probe_totals *total = bpf_map_lookup_elem(&totals, &probe);
    if (total)
        __sync_fetch_and_add(&total->calls, 1);
    count_stack(target->thread, target->process, probe);
}

static __always_inline void start_timing(const struct open_call *call)
{
    uint64_t now_ns = bpf_ktime_get_ns();
    bpf_map_update_elem(&open_calls, call, &now_ns, BPF_ANY);
}

/* The inverse of ebpf_bucket_start_ns(). */
VERIFIED_ALONE uint32_t bucket_of(uint64_t latency_ns)
{
    uint32_t doublings = 0;
    for (; latency_ns >= 2 << EBPF_BUCKET_BITS; latency_ns /= 2)
        if (++doublings == EBPF_LATENCY_BITS - EBPF_BUCKET_BITS)
            return EBPF_BUCKET_COUNT - 1;
    return (doublings << EBPF_BUCKET_BITS) + latency_ns;
}

/* False if the call's start was not seen. */
static __always_inline bool finish_timing(const struct open_call *call, uint64_t now_ns)
{
    const uint64_t *start_ns = bpf_map_lookup_elem(&open_calls, call);
    struct ebpf_probe_totals *total = bpf_map_lookup_elem(&totals, &call->probe);
    if (!start_ns || !total)
        return false;
    uint64_t latency_ns = now_ns - *start_ns;
    bpf_map_delete_elem(&open_calls, call);
    uint64_t bucket = bucket_of(latency_ns);
    OPAQUE(bucket);
    if (bucket < EBPF_BUCKET_COUNT)
        __sync_fetch_and_add(&total->buckets[bucket], 1);
    __sync_fetch_and_add(&total->total_ns, latency_ns);
    /* Of two records set in the same instant, one may be lost. */
    if (!total->shortest_ns || latency_ns < total->shortest_ns)
        total->shortest_ns = latency_ns;
    if (latency_ns > total->longest_ns)
        total->longest_ns = latency_ns;
    return true;
}
