/* From a raw sample, of whatever kind, to its stack in the profile; and a tally of how they end. */
#pragma once

#include "profile/importer.h"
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
    struct map known; // by source and `stack_key`: the second of its last use, and its stack
    uint32_t now_s;
    struct code_file *kernel;
    struct unwind_cache *cache;
    u64_vec pcs;
};

/** Moves on to another profile. If there was one before, call sample_stacks_carry_over() next. */
void sample_stacks_restart(struct sample_stacks *stacks, struct profile *profile);
/** Brings the stacks whose keys are still in use into the new profile, and forgets the rest. */
void sample_stacks_carry_over(struct sample_stacks *stacks, struct importer *importer);
void sample_stacks_deinit(struct sample_stacks *stacks);

/** The sample's user and kernel frames. */
stack_id sample_stacks_resolve(struct sample_stacks *stacks, struct task *task,
                               const struct raw_event *event);

/** Writes the tally to the profile's counters. */
void sample_stacks_state_tally(const struct sample_stacks *stacks);
