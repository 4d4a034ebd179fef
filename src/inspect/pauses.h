/**
 * Random pauses, spread evenly over a run whose length need not be known.
 *
 * Time is cut into equal slots, with one pause at a random instant in each. When there are twice
 * as many as wanted, neighbours merge and one pause of the two survives. Time during which the
 * program was held does not count.
 */
#pragma once

#include "base/random.h"
#include "inspect/backtrace.h"

struct pause {
    uint64_t slot;
    uint64_t time_ns;             // since the start
    size_t running_count;         // threads that were running; the backtrace is of one of them
    struct backtraces backtraces; // of exactly one thread
};

struct pauses {
    VEC(struct pause) taken; // in order of time
    size_t wanted;
    uint64_t slot_ns;
    uint64_t next_slot;
    uint64_t next_ns;  // the instant chosen in it, from `start_ns`
    uint64_t start_ns; // moves on by the time that pauses take
    bool has_known_end;
    struct error *last_refusal;
    struct map run_ns;
    struct random random;
};

/** Starts the clock. `known_duration_ns` is 0 if the run may end at any time. */
void pauses_init(struct pauses *pauses, size_t wanted, uint64_t known_duration_ns);
void pauses_deinit(struct pauses *pauses);

/** When the next pause is due, on CLOCK_MONOTONIC. */
static inline uint64_t pauses_due_ns(const struct pauses *pauses)
{
    return pauses->start_ns + pauses->next_ns;
}

/** Once it is due: pauses the busy thread among `request.pid` and its descendants. */
void pauses_take(struct pauses *pauses, struct inspector *inspector,
                 struct backtrace_request request);

/** Drops the surplus, evenly. */
void pauses_finish(struct pauses *pauses);

static inline const struct thread_backtrace *pause_thread(const struct pause *pause)
{
    return &pause->backtraces.threads.items[0];
}

/** Adds each pause to the profile as a sample, without its values. */
void pauses_add_samples(const struct pauses *pauses, struct profile *profile);
