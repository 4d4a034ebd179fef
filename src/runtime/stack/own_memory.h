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

/** Prepares for one walk that starts at `stack_pointer`. `own` must not move afterwards. */
void own_memory_init(struct own_memory *own, uint64_t stack_pointer);
