/*
 * Samples from a signal handler on an alternate stack. perf copies that stack alone, so the one
 * that the signal interrupted is read from the process afterwards. It holds still for as long as
 * the handler runs, and is trusted only once a later sample shows the thread still in that handler.
 * Until then the samples are held back. It is read again and again, since the next signal may come
 * with the same registers from another caller. Zero-initialised is empty.
 */
#pragma once

#include "base/buffer.h"
#include "capture/event_queue.h"

struct stack_reading {
    uint64_t time_ns;
    struct buffer bytes;
    struct unwind_stack stack;
};

struct handler_run {
    pid_t tid;
    uint64_t identity; // of the interrupted registers
    uint64_t seen_ns;
    struct stack_reading latest;
    struct stack_reading confirmed; // its time is 0 until there is one
    struct event_queue held;
};

struct alternate_stacks {
    VEC(struct handler_run) runs;
};

/** Emits the sample, now or later, with the interrupted stack if that can be had. */
void alternate_stacks_emit(struct alternate_stacks *stacks, struct raw_event *event,
                           const struct event_sink *sink);

/** Gives up on the threads last seen before `time_ns`. Returns whether any is still followed. */
bool alternate_stacks_expire(struct alternate_stacks *stacks, uint64_t time_ns,
                             const struct event_sink *sink);

void alternate_stacks_deinit(struct alternate_stacks *stacks);
