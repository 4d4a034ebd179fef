/* The programs of `sonde trace`. The host loads those that it needs. */
#include "capture/bpf/kernel/arguments.h"

enum {
    MAX_HELD_THREADS = 1024
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __type(key, uint32_t);
    __type(value, struct ebpf_tracing);
} tracing SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, EBPF_MAX_SITES);
    __type(key, uint32_t);
    __type(value, struct ebpf_site);
} sites SEC(".maps");

/* The threads whose pending EBPF_HOLD_SIGNAL is ours, and not to be delivered. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_HELD_THREADS);
    __type(key, uint32_t);
    __type(value, uint8_t);
} held_threads SEC(".maps");

static __always_inline struct ebpf_tracing *tracing_if_on(void)
{
    const uint32_t only = 0;
    struct ebpf_tracing *state = bpf_map_lookup_elem(&tracing, &only);
    return state && state->is_on ? state : NULL;
}

static __always_inline void hold(struct task_struct *task, uint32_t tid, struct ebpf_tracing *state)
{
    const uint8_t yes = true;
    if (!task->ptrace)
        return;
    if (task->blocked.sig[0] >> (EBPF_HOLD_SIGNAL - 1) & 1)
        state->missed_holds++;
    else if (bpf_map_update_elem(&held_threads, &tid, &yes, BPF_ANY) == 0)
        bpf_send_signal_thread(EBPF_HOLD_SIGNAL);
}

/* A pointer that has passed through memory is a plain number to the verifier. */
static __always_inline uint64_t as_number(const void *pointer)
{
    uint64_t number = 0;
    bpf_probe_read_kernel(&number, sizeof(number), &pointer);
    return number;
}

SEC("uprobe")
int on_site(struct saved_regs *regs)
{
    uint64_t now_ns = bpf_ktime_get_ns();
    uint64_t cookie = bpf_get_attach_cookie(regs);
    uint32_t number = (uint32_t)cookie;
    struct task_struct *task = bpf_get_current_task_btf();
    struct ebpf_tracing *state = tracing_if_on();
    const struct ebpf_site *site = bpf_map_lookup_elem(&sites, &number);
    struct target target;
    if (!state || !site || !find_target(task, &target) || target.thread->pid != cookie >> 32)
        return 0;
    __sync_fetch_and_add(&state->uprobe_hits, 1);
    uint64_t popped = site->role == EBPF_SITE_RETURNED ? UNWIND_WORD : 0;
    struct open_call call = open_call_of(site, regs->sp - popped);
    if (site->role == EBPF_SITE_HOLD) {
        hold(task, target.thread->tid, state);
    } else if (site->role != EBPF_SITE_ENTRY) {
        finish_timing(&call, now_ns);
    } else if (!site->starts_a_loop || !bpf_map_lookup_elem(&open_calls, &call)) {
        count_call(site, &target);
        count_arguments(site, as_number(regs));
        if (site->is_timed)
            start_timing(&call);
    }
    return 0;
}

/* It stands apart because a program that may sleep cannot reach the leader's task storage. */
SEC("uprobe.s")
int before_text_site(struct saved_regs *regs)
{
    uint32_t number = (uint32_t)bpf_get_attach_cookie(regs);
    const struct ebpf_site *site = bpf_map_lookup_elem(&sites, &number);
    if (site)
        fault_in_texts(site, as_number(regs));
    return 0;
}

/* A 32-bit program numbers its system calls differently. */
static __always_inline const struct ebpf_site *syscall_site(uint64_t number, uint64_t regs)
{
    struct ebpf_tracing *state = tracing_if_on();
    OPAQUE(number);
    if (!state || number >= EBPF_MAX_SYSCALLS || !state->syscall_sites[number])
        return NULL;
    uint32_t site = state->syscall_sites[number] - 1;
    uint16_t segment = read_register(regs, offsetof(struct saved_regs, cs) / UNWIND_WORD);
    return segment == USER_CS_64_BIT ? bpf_map_lookup_elem(&sites, &site) : NULL;
}

SEC("raw_tp/sys_enter")
int on_syscall(uint64_t *arguments)
{
    const struct ebpf_site *site = syscall_site(arguments[1], arguments[0]);
    struct target target;
    if (!site || !find_target(bpf_get_current_task_btf(), &target))
        return 0;
    count_call(site, &target);
    struct open_call call = open_call_of(site, 0);
    start_timing(&call);
    if (!site->is_timed) // it may not come back
        count_arguments(site, arguments[0]);
    return 0;
}

/* Arguments are read on the way out, since by then the kernel has paged their text in. */
SEC("raw_tp/sys_exit")
int on_syscall_exit(uint64_t *arguments)
{
    uint64_t regs = arguments[0];
    uint64_t number = read_register(regs, offsetof(struct saved_regs, orig_ax) / UNWIND_WORD);
    const struct ebpf_site *site = syscall_site(number, regs);
    if (!site)
        return 0;
    struct open_call call = open_call_of(site, 0);
    if (finish_timing(&call, bpf_ktime_get_ns()) && site->is_timed)
        count_arguments(site, regs);
    return 0;
}
