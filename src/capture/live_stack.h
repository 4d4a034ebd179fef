/* Copying the stack of another process's thread, which is stopped or blocked. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "unwind/memory.h"

/** Where a stack may end: the nearest of these above the stack pointer. Either may be 0. */
struct stack_tops {
    uint64_t main_stack;     // the process's `stack_start`
    uint64_t thread_pointer; // the C libraries keep a thread's own data at the top of its stack
};

/**
 * Copies from `sp` up, into `bytes`: at most 1 MiB where the top is known, else 128 KiB. The
 * result borrows `bytes`.
 */
struct unwind_stack live_stack_copy(pid_t tid, uint64_t sp, struct stack_tops tops,
                                    struct buffer *bytes);

/** The registers that a signal interrupted, as saved on an alternate signal stack. */
struct interrupted_code {
    uint64_t sp;
    uint64_t identity; // a hash of them all
};

/** False unless `stack` is a copy of an alternate signal stack. */
bool live_stack_find_interrupted(const struct unwind_stack *stack, struct interrupted_code *out);
