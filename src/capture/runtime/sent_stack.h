/* A stack as libsonde.so sends it. */
#pragma once

#include "capture/event.h"

struct sent_stack {
    const uint64_t *words; // frames, or a `struct channel_stack_copy`
    size_t word_count;
    uint64_t stop; // an enum unwind_stop, or CHANNEL_STOP_COPIED; not to be trusted
};

/** Sets the fields of `sample` that tell its stack, which borrow the words. */
void sent_stack_describe(const struct sent_stack *stack, struct raw_sample *sample);
