/* From a raw sample, of whatever kind, to its stack in the profile; and a tally of how they end. */
#pragma once

#include "record/stack_builder.h"

struct stack_tally {
    uint64_t by_stop[UNWIND_STOP_COUNT];
    uint64_t no_user_stack;
    uint64_t kernel_unwound;
};

/** Set the first two fields, zero the rest, and call sample_stacks_restart(). */
struct sample_stacks {
    struct tasks *tasks;
    const struct code_finder *code; // for the sources' `unwound` hook

    struct stack_builder builder;
    struct stack_tally tally;
    struct map known; // by source and `stack_key`
    struct code_file *kernel;
    struct unwind_cache *cache;
    u64_vec pcs;
};

/** Forgets all that refers to the previous profile. */
void sample_stacks_restart(struct sample_stacks *stacks, struct profile *profile);
void sample_stacks_deinit(struct sample_stacks *stacks);

/** The sample's user and kernel frames. */
stack_id sample_stacks_resolve(struct sample_stacks *stacks, struct task *task,
                               const struct raw_event *event);

/** Writes the tally to the profile's counters. */
void sample_stacks_state_tally(const struct sample_stacks *stacks);
