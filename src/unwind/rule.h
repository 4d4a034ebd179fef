/*
 * The compact unwind rule: how to get from one frame to its caller with only the program counter,
 * the stack pointer and the frame pointer. It covers nearly all compiled code in eight bytes.
 *
 * This header is compiled for the host and for eBPF.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/** CFA is the caller's stack pointer. Unless noted, the return address is the word below it. */
enum unwind_rule_kind {
    UNWIND_RULE_UNCOVERED,     /* no unwind entry covers the address */
    UNWIND_RULE_COMPLEX,       /* needs every register: see unwind_step_full() */
    UNWIND_RULE_ROOT,          /* the outermost frame */
    UNWIND_RULE_SP,            /* CFA = sp + cfa_offset */
    UNWIND_RULE_FP,            /* CFA = fp + cfa_offset */
    UNWIND_RULE_PLT,           /* CFA = sp + 8, and 8 more from byte cfa_offset of a 16-byte stub */
    UNWIND_RULE_REALIGNED,     /* CFA = *(fp + cfa_offset); the caller's fp is *fp */
    UNWIND_RULE_SAVED_SP,      /* CFA = *(sp + cfa_offset) + 8 */
    UNWIND_RULE_SIGNAL,        /* sp points at the ucontext_t of the interrupted code */
    UNWIND_RULE_FRAME_POINTER, /* trust the chain of saved frame pointers, within reason */
    UNWIND_RULE_STACK_SWITCH,  /* likewise, but the chain leads to another stack or ends in 0 */
};

struct unwind_rule {
    int32_t cfa_offset;
    int16_t fp_offset; /* the caller's fp is saved at CFA + fp_offset; 0: it is unchanged */
    uint16_t kind;     /* enum unwind_rule_kind */
};

/** Why a walk ended. Only UNWIND_REACHED_ROOT means that the stack is whole. */
enum unwind_stop {
    UNWIND_CONTINUE, /* not an end: the step succeeded */
    UNWIND_REACHED_ROOT,
    UNWIND_NO_MAPPING, /* an address outside all known code */
    UNWIND_NO_RULE,    /* code without unwind rules, and no believable frame pointer */
    UNWIND_STACK_END,  /* the walk needs stack memory that is not available */
    UNWIND_BAD_FRAME,  /* the rules are damaged, or lead nowhere */
    UNWIND_TOO_DEEP,   /* more frames than the caller has room for */
    UNWIND_STALE,      /* walked with the rules of code that had been replaced */
    UNWIND_STOP_COUNT,
};

/** The registers that compact rules work on. */
struct unwind_frame {
    uint64_t pc;
    uint64_t sp;
    uint64_t fp;
    bool is_return;        /* pc follows a call; false for the leaf and for interrupted code */
    bool by_frame_pointer; /* the frame was reached through the frame pointer chain */
};

/** An address inside the instruction that the frame is executing: the one to look up. */
static inline uint64_t unwind_frame_address(const struct unwind_frame *frame)
{
    return frame->pc - frame->is_return;
}

union unwind_rule_bits {
    struct unwind_rule rule;
    uint64_t bits;
};

/* 2^64 divided by the golden ratio: multiplying by it spreads nearby numbers evenly. */
#define UNWIND_HASH_MULTIPLIER 0x9e3779b97f4a7c15ULL

/** The key of an address in a rule cache; `owner`, never 0, tells address spaces apart. */
static inline uint64_t unwind_rule_key(uint64_t owner, uint64_t address)
{
    return owner * UNWIND_HASH_MULTIPLIER + address;
}

/** The slot of a key in a direct-mapped cache of 2^bits slots. */
static inline uint64_t unwind_key_slot(uint64_t key, unsigned bits)
{
    return key * UNWIND_HASH_MULTIPLIER >> (64 - bits);
}
