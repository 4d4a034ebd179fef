/* Sending the used part of the current thread's stack to the host, page by page. */
#pragma once

#include "capture/bpf/kernel/walk.h"

enum {
    /* A stack whose end seems farther than this is no thread's own, but a coroutine's. */
    MAX_THREAD_STACK = 64 << 20,
    COROUTINE_STACK_COPY = 128 << 10,
    /* The saved vector registers lie above the signal frame, and take up to 11 KiB. */
    SIGNAL_FRAME_SEARCH = 12 << 10,
    SIGNAL_FRAME_ALIGNMENT = 16,
    RED_ZONE_SIZE = 128, // a leaf may save registers below the stack pointer
    /* Copies leave this share of the ring free, so that samples are cut before any is lost. */
    RING_RESERVE_DIVISOR = 8,
};

struct copy {
    struct scratch *scratch;
    uint64_t start;
    uint64_t end;
    uint64_t skips_holes;
};

static long copy_page(uint32_t number, struct copy *copy)
{
    uint64_t ring_size = bpf_ringbuf_query(&records, BPF_RB_RING_SIZE);
    if (bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) >
        ring_size - ring_size / RING_RESERVE_DIVISOR)
        return LOOP_DONE;
    struct ebpf_stack_piece *piece = &copy->scratch->window;
    uint64_t page = copy->start - copy->start % EBPF_PAGE_SIZE + (uint64_t)number * EBPF_PAGE_SIZE;
    uint64_t end = page + EBPF_PAGE_SIZE < copy->end ? page + EBPF_PAGE_SIZE : copy->end;
    piece->address = number ? page : copy->start;
    uint64_t size = end - piece->address;
    OPAQUE(size);
    if (size > EBPF_PAGE_SIZE)
        return LOOP_DONE;
    piece->size = size;
    /* The untouched pages of a large frame cannot be read. */
    if (bpf_probe_read_user(piece->bytes, size, (void *)piece->address) != 0)
        return copy->skips_holes ? LOOP_NEXT : LOOP_DONE;
    size += offsetof(struct ebpf_stack_piece, bytes);
    return bpf_ringbuf_output(&records, piece, size, BPF_RB_NO_WAKEUP) ? LOOP_DONE : LOOP_NEXT;
}

/* Copies from `sp` to `end`, or some way up if `end` is not a believable end of that stack. */
VERIFIED_ALONE int copy_range(struct scratch *scratch, uint64_t sp, uint64_t end,
                              int is_interrupted)
{
    if (!scratch)
        return 0;
    bool knows_end = end - sp <= MAX_THREAD_STACK;
    uint64_t size = knows_end ? end - sp : COROUTINE_STACK_COPY;
    if (size > EBPF_MAX_STACK_COPY)
        size = EBPF_MAX_STACK_COPY;
    struct copy copy = {scratch, sp - RED_ZONE_SIZE, sp + size, knows_end};
    if (copy.start / EBPF_PAGE_SIZE != sp / EBPF_PAGE_SIZE) // that page may not exist
        copy.start = sp;
    scratch->window.record = scratch->sample.record;
    scratch->window.record.kind = EBPF_RECORD_STACK_PIECE;
    scratch->window.is_interrupted = is_interrupted;
    bpf_loop(size / EBPF_PAGE_SIZE + 2, copy_page, &copy, 0);
    return 0;
}

/* The main thread's stack ends at its arguments, another's at its control block. */
static __always_inline uint64_t stack_end(struct task_struct *task, uint64_t sp)
{
    uint64_t arguments = task->mm->start_stack;
    uint64_t control_block = task->thread.fsbase;
    return arguments - sp < control_block - sp ? arguments : control_block;
}

/* Go keeps the running goroutine in R14, and that starts with the bounds of its stack. Or 0. */
static __always_inline uint64_t goroutine_stack_end(const struct saved_regs *regs)
{
    struct {
        uint64_t low;
        uint64_t high;
    } bounds;
    bpf_probe_read_user(&bounds, sizeof(bounds), (void *)regs->r14);
    uint64_t size = bounds.high - bounds.low;
    bool is_stack = regs->sp - bounds.low < size && (size & (size - 1)) == 0;
    return is_stack && size <= MAX_THREAD_STACK ? bounds.high : 0;
}

struct signal_search {
    struct scratch *scratch;
    uint64_t base;
    uint64_t top;
};

/* A ucontext_t on the alternate stack is known by its own description of that stack. */
static long try_signal_frame(uint32_t number, struct signal_search *search)
{
    uint64_t context = search->top - (uint64_t)number * SIGNAL_FRAME_ALIGNMENT;
    struct {
        uint64_t link;
        uint64_t base;
    } seen;
    bpf_probe_read_user(&seen, sizeof(seen),
                        (void *)(context + UNWIND_UCONTEXT_STACK - UNWIND_WORD));
    if (seen.link != 0 || seen.base != search->base)
        return LOOP_NEXT;
    uint64_t sp = 0;
    bpf_probe_read_user(&sp, sizeof(sp), (void *)(context + UNWIND_UCONTEXT_SP));
    copy_range(search->scratch, sp, stack_end(bpf_get_current_task_btf(), sp), true);
    return LOOP_DONE;
}

static long send_probed_return(uint32_t number, struct scratch **holder)
{
    struct scratch *scratch = *holder;
    struct return_instance *probe = (struct return_instance *)scratch->return_probes;
    if (!probe)
        return LOOP_DONE;
    struct ebpf_stack_word word = {scratch->sample.record, BPF_CORE_READ(probe, stack),
                                   BPF_CORE_READ(probe, orig_ret_vaddr)};
    word.record.kind = EBPF_RECORD_STACK_WORD;
    bpf_ringbuf_output(&records, &word, sizeof(word), BPF_RB_NO_WAKEUP);
    scratch->return_probes = (uint64_t)BPF_CORE_READ(probe, next);
    return LOOP_NEXT;
}

VERIFIED_ALONE int copy_stack(struct scratch *scratch)
{
    if (!scratch)
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    uint64_t sp = scratch->regs.sp;
    scratch->sample.record.sequence++;
    if (sp - task->sas_ss_sp < task->sas_ss_size) {
        uint64_t end = task->sas_ss_sp + task->sas_ss_size;
        copy_range(scratch, sp, end, false);
        struct signal_search search = {scratch, task->sas_ss_sp,
                                       end - end % SIGNAL_FRAME_ALIGNMENT};
        bpf_loop(SIGNAL_FRAME_SEARCH / SIGNAL_FRAME_ALIGNMENT, try_signal_frame, &search, 0);
    } else {
        copy_range(scratch, sp, goroutine_stack_end(&scratch->regs) ?: stack_end(task, sp), false);
    }
    bpf_loop(MAX_RETURN_PROBES, send_probed_return, &scratch, 0);
    return 0;
}
