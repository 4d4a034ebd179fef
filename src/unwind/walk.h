/*
 * Walking a stack. unwind_walk() lists its frames as fast as it can; unwind_step_full() goes one
 * frame at a time and recovers every register that can be recovered.
 *
 * Nothing allocates, locks or does I/O. A walk uses under 3 KiB of the caller's stack.
 */
#pragma once

#include "unwind/memory.h"
#include "unwind/regs_x86_64.h"
#include "unwind/space.h"

struct unwind_result {
    size_t depth;
    enum unwind_stop stop; /* never UNWIND_CONTINUE */
    /* If the frame pointer was followed out of a file's code, the frames up to there; else 0. */
    size_t depth_by_rules;
};

/**
 * Writes one runtime address per frame, leaf first. Each lies inside the instruction that its frame
 * is executing (a return address has had 1 taken off), so it is looked up as it is. The leaf is
 * always written; a caller only if it lies in known code.
 */
struct unwind_result unwind_walk(const struct unwind_space *space,
                                 const struct unwind_memory *memory, const struct unwind_regs *regs,
                                 uint64_t *addresses, size_t capacity);

/** A frame with all its registers. Start with `{.regs = leaf_registers}`. */
struct unwind_cursor {
    struct unwind_regs regs;
    bool is_return; /* as in struct unwind_frame */
    bool by_frame_pointer;
    uint32_t untouched; /* like `regs.known`: scratch registers of which no callee's rule spoke */
};

/** The address at which to look up the cursor's function, line and variables. */
static inline uint64_t unwind_cursor_address(const struct unwind_cursor *cursor)
{
    return cursor->regs.value[UNWIND_REG_PC] - cursor->is_return;
}

/** What a step learns about the frame that it leaves. */
struct unwind_frame_facts {
    uint64_t cfa;  /* its canonical frame address; 0 if unknown */
    bool is_entry; /* a trampoline, returned into at its first byte: name it by its exact PC */
};

/**
 * Moves `cursor` to the caller and returns UNWIND_CONTINUE, or leaves it and says why. In a caller,
 * `known` holds only the registers whose values are certain. `facts` is filled in either case.
 */
enum unwind_stop unwind_step_full(const struct unwind_space *space,
                                  const struct unwind_memory *memory, struct unwind_cursor *cursor,
                                  struct unwind_frame_facts *facts);

/** A few words for people, such as "no unwind rules". */
const char *unwind_stop_describe(enum unwind_stop stop);
