/** What a profile says about itself: facts, the accounting of its samples, and warnings. */
#pragma once

#include "profile/profile.h"

// When profiles merge, the first one's facts stand.
#define FACT_COMMAND "command"
#define FACT_HOST "host"
#define FACT_KERNEL "kernel"
#define FACT_ENGINE "engine"
#define FACT_FREQUENCY "frequency_hz"
#define FACT_HEAP_INTERVAL "heap_interval_bytes" // the mean, if allocations were sampled
#define FACT_DIRECTORY "directory"               // where the command ran
#define FACT_EXECUTABLE "executable"             // the path of the main program's module
#define FACT_SELECTOR "selector"                 // only in what a server has merged
#define FACT_FORMAT "format"                     // of the file that it was read from
#define FACT_USER_ONLY "user_only" // stated if time in the kernel could not be sampled

// When profiles merge, counters add up.
#define COUNTER_STACKS "stacks"                 // samples that a stack was sought for
#define COUNTER_WHOLE_STACKS "whole_stacks"     // those that reached the root
#define COUNTER_NO_USER_STACK "no_user_stack"   // those that had none to walk
#define COUNTER_KERNEL_UNWOUND "kernel_unwound" // those finished by the bpf engine itself
#define COUNTER_TRUNCATED_PREFIX "truncated."   // followed by the cause
#define COUNTER_LOST "lost_samples"
#define COUNTER_THROTTLED "throttled"
#define COUNTER_CHARGED_USER_NS "charged_user_ns" // CPU time by the kernel's own accounts
#define COUNTER_CHARGED_SYSTEM_NS "charged_system_ns"

#define GAUGE_HEAP "heap"          // live bytes
#define LABEL_WAIT_REASON "reason" // on `off-cpu` samples: sleep, io, lock, cpu and the like

/** A profile keeps this many facts, counters and warnings, each. */
enum {
    MAX_STATEMENTS = 256
};

void profile_set_fact(struct profile *profile, const char *key, const char *value);

/** NULL if not stated. */
const char *profile_fact(const struct profile *profile, const char *key);

void profile_set_counter(struct profile *profile, const char *key, uint64_t value);
void profile_add_to_counter(struct profile *profile, const char *key, uint64_t amount);

/** 0 if not stated. */
uint64_t profile_counter(const struct profile *profile, const char *key);

/** Adds a sentence, with its remedy, that every report shows. A repeat is dropped. */
PRINTF_LIKE(2) void profile_warn(struct profile *profile, const char *format, ...);
