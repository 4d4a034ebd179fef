/* The state that every program shares. The host finds the maps by these names. */
#pragma once

#include "capture/bpf/kernel/types.h"
#include "capture/bpf/protocol.h"

char program_license[] SEC("license") = "Dual MIT/GPL";

struct ebpf_control control;

enum {
    MAX_SAMPLE_WORDS = EBPF_MAX_KERNEL_FRAMES + EBPF_MAX_USER_FRAMES,
};

/* Room for one sample in the making: an eBPF stack has only 512 bytes. */
struct scratch {
    uint32_t is_busy;
    uint32_t window_size;
    uint64_t window_address;
    uint64_t cache_owner;
    uint64_t return_probes; // the thread's list of them, as a kernel address
    struct unwind_frame frame;
    struct saved_regs regs;
    struct ebpf_sample sample;
    uint64_t words[MAX_SAMPLE_WORDS];
    struct ebpf_stack_piece window; // its bytes are the part of the user stack that was read last
};

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, EBPF_PAGE_SIZE); // sized by the host
} records SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1); // sized by the host
    __uint(key_size, sizeof(uint32_t));
    __uint(value_size, sizeof(struct scratch));
} scratches SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct ebpf_task);
} tasks SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, EBPF_MAX_SPACES);
    __type(key, uint32_t);
    __type(value, struct ebpf_space);
} spaces SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, EBPF_MAX_PAGES);
    __type(key, struct ebpf_page_key);
    __type(value, struct ebpf_page);
} pages SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, EBPF_MAX_ROWS);
    __type(key, uint32_t);
    __type(value, ebpf_row);
} rows SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1 << EBPF_RULE_CACHE_BITS);
    __type(key, uint32_t);
    __type(value, struct ebpf_cached_rule);
} rule_cache SEC(".maps");
