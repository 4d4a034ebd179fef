/*
 * One step by a compact rule. This header is compiled for the host and for eBPF, so that the kernel
 * and every engine walk alike. All of it is inlined, which makes `read` a direct call.
 */
#pragma once

#include "unwind/rule.h"

#define UNWIND_INLINE static inline __attribute__((always_inline))

enum {
    UNWIND_WORD = 8,
    UNWIND_PLT_STUB_SIZE = 16,
    UNWIND_FRAME_RECORD_SIZE = 16, /* the saved frame pointer, then the return address */
    /* Offsets in ucontext_t. */
    UNWIND_UCONTEXT_STACK = 16,
    UNWIND_UCONTEXT_GREGS = 40,
    UNWIND_UCONTEXT_FP = 120,
    UNWIND_UCONTEXT_SP = 160,
    UNWIND_UCONTEXT_PC = 168,
    /* A frame pointer farther than this above the stack pointer is taken for something else. */
    UNWIND_MAX_CHAINED_FRAME = 1 << 20,
};

typedef bool unwind_read_fn(const void *stack, uint64_t address, uint64_t *word);

UNWIND_INLINE enum unwind_stop unwind_step_signal(struct unwind_frame *frame, unwind_read_fn *read,
                                                  const void *stack)
{
    uint64_t context = frame->sp;
    if (!read(stack, context + UNWIND_UCONTEXT_FP, &frame->fp) ||
        !read(stack, context + UNWIND_UCONTEXT_SP, &frame->sp) ||
        !read(stack, context + UNWIND_UCONTEXT_PC, &frame->pc))
        return UNWIND_STACK_END;
    frame->is_return = false;
    frame->by_frame_pointer = false;
    return UNWIND_CONTINUE;
}

UNWIND_INLINE enum unwind_stop unwind_check_frame_pointer(const struct unwind_frame *frame,
                                                          bool switches_stack)
{
    /* The ABI ends the chain with 0, but outside a chain 0 is just a value in a register. */
    if (frame->fp == 0 && (frame->by_frame_pointer || switches_stack))
        return UNWIND_REACHED_ROOT;
    if (frame->fp % UNWIND_WORD != 0)
        return UNWIND_NO_RULE;
    if (!switches_stack && frame->fp - frame->sp > UNWIND_MAX_CHAINED_FRAME)
        return UNWIND_NO_RULE;
    return UNWIND_CONTINUE;
}

UNWIND_INLINE enum unwind_stop unwind_find_cfa(struct unwind_rule rule,
                                               const struct unwind_frame *frame,
                                               unwind_read_fn *read, const void *stack,
                                               uint64_t *cfa)
{
    uint64_t offset = (uint64_t)(int64_t)rule.cfa_offset;
    if (rule.kind == UNWIND_RULE_SP || rule.kind == UNWIND_RULE_FP) {
        *cfa = (rule.kind == UNWIND_RULE_SP ? frame->sp : frame->fp) + offset;
    } else if (rule.kind == UNWIND_RULE_PLT) {
        bool has_pushed = frame->pc % UNWIND_PLT_STUB_SIZE >= offset;
        *cfa = frame->sp + UNWIND_WORD + (has_pushed ? UNWIND_WORD : 0);
    } else if (rule.kind == UNWIND_RULE_REALIGNED || rule.kind == UNWIND_RULE_SAVED_SP) {
        bool from_sp = rule.kind == UNWIND_RULE_SAVED_SP;
        if (!read(stack, (from_sp ? frame->sp : frame->fp) + offset, cfa))
            return UNWIND_STACK_END;
        *cfa += from_sp ? UNWIND_WORD : 0;
    } else if (rule.kind == UNWIND_RULE_FRAME_POINTER || rule.kind == UNWIND_RULE_STACK_SWITCH) {
        *cfa = frame->fp + UNWIND_FRAME_RECORD_SIZE;
        return unwind_check_frame_pointer(frame, rule.kind == UNWIND_RULE_STACK_SWITCH);
    } else {
        return rule.kind == UNWIND_RULE_ROOT ? UNWIND_REACHED_ROOT : UNWIND_NO_RULE;
    }
    /* A frame pointer may lead to another stack; a stack pointer that goes nowhere would loop. */
    return *cfa != frame->sp ? UNWIND_CONTINUE : UNWIND_BAD_FRAME;
}

/** Moves `frame` to its caller. Rules that are uncovered or complex give UNWIND_NO_RULE. */
UNWIND_INLINE enum unwind_stop unwind_step(struct unwind_rule rule, struct unwind_frame *frame,
                                           unwind_read_fn *read, const void *stack)
{
    if (rule.kind == UNWIND_RULE_SIGNAL)
        return unwind_step_signal(frame, read, stack);
    uint64_t cfa = 0;
    enum unwind_stop stop = unwind_find_cfa(rule, frame, read, stack, &cfa);
    if (stop != UNWIND_CONTINUE)
        return stop;

    bool is_chained =
        rule.kind == UNWIND_RULE_FRAME_POINTER || rule.kind == UNWIND_RULE_STACK_SWITCH;
    bool fp_points_at_fp = is_chained || rule.kind == UNWIND_RULE_REALIGNED;
    uint64_t fp_slot = fp_points_at_fp ? frame->fp : cfa + (uint64_t)(int64_t)rule.fp_offset;
    /* An epilogue's rule still names the slot that it has popped, which no copy holds. */
    if ((fp_points_at_fp || rule.fp_offset != 0) && !read(stack, fp_slot, &frame->fp) &&
        fp_slot >= frame->sp)
        return UNWIND_STACK_END;
    if (!read(stack, cfa - UNWIND_WORD, &frame->pc))
        return UNWIND_STACK_END;
    frame->sp = cfa;
    frame->is_return = true;
    frame->by_frame_pointer = is_chained;
    return UNWIND_CONTINUE;
}
