/*
 * The calling thread's stack, unwound in place. Async-signal-safe. The frames go to a buffer from a
 * shared pool, since the stack in use may be a small one.
 */
#pragma once

#include "unwind/regs_x86_64.h"
#include "unwind/rule.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

enum {
    TRACE_BUFFER_COUNT = 256
};

struct trace {
    uint64_t *frames; // lookup addresses, leaf first, without the library's own as callers
    size_t depth;     // at least 1
    enum unwind_stop stop;
    bool lacked_rules;              // the frame pointer was followed out of a file's code
    uint64_t modules_hash;          // tells equal addresses in different files apart
    const struct unwind_regs *regs; // where the walk began
    size_t buffer;
};

typedef void trace_visitor(struct trace *trace, uint64_t argument);

/**
 * Visits the stack that a signal interrupted. All signals must be blocked: the work is done on a
 * stack of the library's own, as the program's may have no room. False if all buffers are taken.
 */
bool trace_interrupted(const ucontext_t *context, trace_visitor *visit, uint64_t argument);

/** Waits for a buffer. Not for signal handlers. */
void trace_claim(struct trace *trace);

/** Fills a claimed trace with whoever called into the library. False without memory. */
bool trace_callers(const struct unwind_regs *regs, struct trace *trace);

/** Gives back the buffer that trace_claim() took. */
void trace_release(const struct trace *trace);

/** The registers at the first of the trace's frames. */
struct unwind_regs trace_program_registers(const struct trace *trace);

uint64_t trace_hash(const struct trace *trace);

/** In the child: frees the buffers that other threads held. */
void trace_after_fork(void);
