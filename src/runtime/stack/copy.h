/*
 * For code without .eh_frame, such as musl. The recorder has more means to unwind it: .debug_frame,
 * and rules derived from the machine code. So it is sent the registers and the stack instead.
 */
#pragma once

#include "runtime/stack/trace.h"

/**
 * If the walk met a file's code without rules and the thread's stack fits, replaces the frames with
 * a `struct channel_stack_copy`. Returns a hash of all that may be a return address in it, or 0.
 */
uint64_t copy_stack_if_unsure(struct trace *trace);
