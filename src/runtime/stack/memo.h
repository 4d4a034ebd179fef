/*
 * Recognises a stack without walking it.
 *
 * Each step of a walk waits for the one before. But its outcome depends only on the stack pointer
 * and on a few words: the return addresses, and the frame pointers that rules used. If those are
 * as they were, so is the stack, and they can all be compared at once.
 *
 * There is a memo for each trace buffer; the caller must hold that buffer.
 */
#pragma once

#include "unwind/regs_x86_64.h"

#include <stddef.h>

/** Where a walk starts. `call_site` is any address that helps to tell stacks apart. */
struct memo_origin {
    size_t buffer;
    const struct unwind_regs *regs;
    uint64_t call_site;
};

/** The key that was remembered for the calling thread's present stack, or 0. */
uint64_t memo_recall(const struct memo_origin *origin);

/** May decline: only whole stacks of ordinary frames and moderate depth are kept. */
void memo_remember(const struct memo_origin *origin, uint64_t key);

/** In the child: forgets everything. */
void memo_after_fork(void);
