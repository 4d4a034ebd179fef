/** A stack that a text format lists a frame at a time, leaf first. Zero-initialised is empty. */
#pragma once

#include "format/reading.h"

struct text_stack {
    u32_vec frames;
    u32_vec lone_locations; // by frame: the location that is it alone, or 0
    u32_vec chain;
};

void text_stack_deinit(struct text_stack *stack);

MUST_USE struct error *text_stack_push(struct text_stack *stack, const struct reading *reading,
                                       frame_id frame);

// These amend the frame last pushed, if there is one.
void text_stack_set_line(struct text_stack *stack, struct reading *reading, struct span file,
                         uint32_t line);
void text_stack_mark_inlined(struct text_stack *stack, struct reading *reading);

/** Hangs the frames below `root`, and empties the list. */
stack_id text_stack_take(struct text_stack *stack, struct reading *reading, stack_id root);
