/*
 * The calling thread's stack, unwound in place. Async-signal-safe. The frames go to a buffer from a
 * shared pool, since the stack in use may be a small one.
 */
#pragma once

#include "unwind/rule.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

struct trace {
    uint64_t *frames; // lookup addresses, leaf first, without the library's own as callers
    size_t depth;     // at least 1
    enum unwind_stop stop;
    uint64_t modules_hash; // tells equal addresses in different files apart
    size_t buffer;
};

/** The stack that a signal interrupted. False if all buffers are taken. */
bool trace_interrupted(const ucontext_t *context, struct trace *trace);

/** The stack of whoever called into the library. Waits for a buffer; false without memory. */
bool trace_caller(struct trace *trace);

/** Gives back the buffer of a trace that succeeded. */
void trace_release(const struct trace *trace);

uint64_t trace_hash(const struct trace *trace);

/** In the child: frees the buffers that other threads held. */
void trace_after_fork(void);
