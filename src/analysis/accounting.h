/** How much of the run a profile accounts for, and what its reader should be warned of. */
#pragma once

#include "analysis/analysis.h"

/** Of the whole recording. Only `sampled_cpu_ns` follows filters. */
struct accounting {
    uint64_t stacks; // samples that had a user stack to walk; 0 if the source does not say
    uint64_t whole_stacks;
    uint64_t no_user_stack;
    uint64_t kernel_unwound;
    uint64_t lost_samples;
    uint64_t throttled;
    uint64_t sampled_cpu_ns;
    uint64_t charged_cpu_ns; // by the kernel; 0 if not known
    uint64_t charged_system_ns;
};

struct accounting accounting_of(const struct profile *profile);

/** Why stacks were cut, if `counter` counts some that were; else NULL. */
const char *accounting_cut_cause(const struct profile *profile, const struct counter *counter);

/** Whole sentences, each with its remedy. They quote names, so escape them. */
typedef VEC(char *) warning_vec;

/** Appends those that the profile carries, and those that its samples call for. */
void warnings_find(const struct analysis *analysis, warning_vec *warnings);

/** The same without those about missing symbols. */
void warnings_of_samples(const struct analysis *analysis, warning_vec *warnings);

void warnings_deinit(warning_vec *warnings);
