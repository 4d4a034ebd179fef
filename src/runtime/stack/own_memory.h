/*
 * Reads the calling thread's stack without ever faulting, whatever the unwind rules say and
 * wherever a coroutine or a signal has put the stack. Async-signal-safe.
 */
#pragma once

#include "unwind/memory.h"

struct own_memory {
    struct unwind_memory memory;
    uint64_t checked_page; // the last readable one outside the thread's stack
};

/** The end of the calling thread's own stack, if `stack_pointer` is known to lie in it; else 0. */
uint64_t own_memory_stack_top(uint64_t stack_pointer);

/** Prepares for one walk that starts at `stack_pointer`. `own` must not move afterwards. */
void own_memory_init(struct own_memory *own, uint64_t stack_pointer);
