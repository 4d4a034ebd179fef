/* Runtime addresses to a profile's locations and stacks. Set `profile`, and zero the rest. */
#pragma once

#include "record/tasks.h"

enum {
    RECENT_STACKS = 2048
};

struct stack_builder {
    struct profile *profile;
    stack_id truncated;     // 0 until needed
    stack_id no_user_stack; // likewise
    uint64_t last_epoch;
    struct recent_stack {
        uint64_t key; // a hash of the PCs and the thread's `frames_epoch`
        stack_id stack;
    } recent[RECENT_STACKS];
};

/** The location of an address in a file. It is unnamed when new, and listed in the file. */
location_id stack_builder_location(struct stack_builder *builder, struct code_file *file,
                                   uint64_t address);

/** The same for a runtime address. One outside all mappings is `[unknown]`. */
location_id stack_builder_runtime_location(struct stack_builder *builder,
                                           const struct address_space *space, uint64_t pc);

/** The stack of a thread's PCs, given leaf first. Unless `whole`, it hangs under [truncated]. */
stack_id stack_builder_user_stack(struct stack_builder *builder, struct task *task,
                                  const uint64_t *pcs, size_t pc_count, bool whole);

// The roots that stand in for frames that are not known.
stack_id stack_builder_truncated(struct stack_builder *builder);
stack_id stack_builder_no_user_stack(struct stack_builder *builder);

/** `parent` with one more frame, which has a name alone. */
stack_id stack_builder_named_frame(struct stack_builder *builder, stack_id parent,
                                   const char *name);
