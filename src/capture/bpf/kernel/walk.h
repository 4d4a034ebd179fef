/* Walking the current thread's user stack in the kernel. */
#pragma once

#include "capture/bpf/kernel/rules.h"
#include "unwind/step_x86_64.h"

enum {
    MAX_RETURN_PROBES = 64, // the kernel's own limit on their nesting
    ORDINARY_RUN = 8,       // the verifier follows every turn, at each start
};

/* Reads from `address` to the end of its page: one read then serves many frames. */
VERIFIED_ALONE int move_window(struct scratch *scratch, uint64_t address)
{
    if (!scratch)
        return false;
    uint64_t size = EBPF_PAGE_SIZE - address % EBPF_PAGE_SIZE;
    if (size < UNWIND_WORD)
        size = UNWIND_WORD;
    OPAQUE(size);
    bool is_read = size <= EBPF_PAGE_SIZE &&
                   bpf_probe_read_user(scratch->window.bytes, size, (void *)address) == 0;
    scratch->window_address = address;
    scratch->window_size = is_read ? size - UNWIND_WORD + 1 : 0;
    return is_read;
}

UNWIND_INLINE bool read_window(const void *stack, uint64_t address, uint64_t *word)
{
    const struct scratch *scratch = stack;
    uint64_t offset = address - scratch->window_address;
    OPAQUE(offset);
    if (offset >= scratch->window_size || offset > EBPF_PAGE_SIZE - UNWIND_WORD)
        return false;
    // Read in place, it would have the array's alignment, and Clang would load it byte by byte.
    const void *source = &scratch->window.bytes[offset];
    *word = *(const uint64_t *)source;
    return true;
}

UNWIND_INLINE bool read_stack(const void *stack, uint64_t address, uint64_t *word)
{
    return read_window(stack, address, word) ||
           (move_window((struct scratch *)stack, address) && read_window(stack, address, word));
}

/*
 * Steps over a run of ordinary callers whose rules are cached and whose words are in the window.
 * With nothing to call, it keeps the frame in registers.
 */
VERIFIED_ALONE int walk_ordinary_frames(struct scratch *scratch)
{
    if (!scratch)
        return 0;
    struct unwind_frame frame = {scratch->frame.pc, scratch->frame.sp, scratch->frame.fp, true};
    uint64_t first = (uint64_t)scratch->sample.kernel_words + scratch->sample.user_words;
    OPAQUE(first);
    if (first > EBPF_MAX_USER_FRAMES - ORDINARY_RUN)
        return 0;
    uint64_t *word = &scratch->words[first];
    uint64_t key_base = unwind_rule_key(scratch->cache_owner, 0);
#pragma nounroll
    for (int count = 0; count < ORDINARY_RUN; count++) {
        uint64_t address = unwind_frame_address(&frame);
        union unwind_rule_bits found = {.bits = find_cached_rule(key_base + address)};
        struct unwind_frame caller = frame;
        if ((found.rule.kind != UNWIND_RULE_SP && found.rule.kind != UNWIND_RULE_FP) ||
            unwind_step(found.rule, &caller, read_window, scratch) != UNWIND_CONTINUE)
            break;
        *word++ = address;
        scratch->sample.user_words++;
        scratch->frame = frame = caller;
    }
    return 0;
}

/* The return address that a return probe took from `slot`, or 0. */
VERIFIED_ALONE uint64_t probed_return_address(uint64_t list, uint64_t slot)
{
    struct return_instance *probe = (struct return_instance *)list;
    for (int count = 0; count < MAX_RETURN_PROBES && probe; count++) {
        if (BPF_CORE_READ(probe, stack) == slot)
            return BPF_CORE_READ(probe, orig_ret_vaddr);
        probe = BPF_CORE_READ(probe, next);
    }
    return 0;
}

struct walk {
    struct scratch *scratch;
    const struct ebpf_space *space;
};

/* Leaves `stop` at UNWIND_CONTINUE if the host has to take over. */
static long walk_frame(uint32_t turn, struct walk *walk)
{
    struct scratch *scratch = walk->scratch;
    struct unwind_frame *frame = &scratch->frame;
    uint64_t address = unwind_frame_address(frame);
    struct unwind_rule rule = find_rule(walk->space, scratch->cache_owner, address);
    if (rule.kind == UNWIND_RULE_UNCOVERED || rule.kind == UNWIND_RULE_COMPLEX)
        return LOOP_DONE;

    uint32_t depth = scratch->sample.user_words;
    uint64_t index = (uint64_t)scratch->sample.kernel_words + depth;
    OPAQUE(index);
    if (depth == EBPF_MAX_USER_FRAMES || index >= MAX_SAMPLE_WORDS) {
        scratch->sample.stop = UNWIND_TOO_DEEP;
        return LOOP_DONE;
    }
    scratch->words[index] = rule.kind == UNWIND_RULE_SIGNAL ? frame->pc : address;
    scratch->sample.user_words = depth + 1;

    enum unwind_stop stop = unwind_step(rule, frame, read_stack, scratch);
    if (stop != UNWIND_CONTINUE) {
        scratch->sample.stop = stop;
        return LOOP_DONE;
    }
    if (scratch->return_probes)
        frame->pc =
            probed_return_address(scratch->return_probes, frame->sp - UNWIND_WORD) ?: frame->pc;
    else if (frame->is_return)
        walk_ordinary_frames(scratch);
    return LOOP_NEXT;
}

/* Walks from `scratch->regs` into the sample. On a miss, `scratch->frame` is where it happened. */
static __always_inline bool walk_stack(struct scratch *scratch, uint32_t epoch)
{
    struct ebpf_sample *sample = &scratch->sample;
    scratch->frame = (struct unwind_frame){scratch->regs.ip, scratch->regs.sp, scratch->regs.bp};
    uint32_t pid = sample->pid; // Linux 6.1 takes no key from a function's argument
    const volatile struct ebpf_space *space = bpf_map_lookup_elem(&spaces, &pid);
    if (!space || space->epoch != epoch)
        return false;
    sample->generation = space->generation;
    sample->stop = UNWIND_CONTINUE;
    scratch->cache_owner = ebpf_cache_owner(epoch, sample->generation);
    scratch->window_size = 0;

    struct walk walk = {scratch, (const struct ebpf_space *)space};
    bpf_loop(EBPF_MAX_USER_FRAMES + 1, walk_frame, &walk, 0);
    /* A hash map reuses a replaced value's memory at once, even under a reader. */
    return sample->stop != UNWIND_CONTINUE && space->generation == sample->generation;
}
