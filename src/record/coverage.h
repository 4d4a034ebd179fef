/* What a profile must say of the CPU time that its samples leave out. */
#pragma once

#include "capture/cpu_account.h"
#include "profile/profile.h"

struct coverage {
    const char *engine;
    bool user_only; // the engine cannot sample in the kernel
    uint64_t period_ns;
    uint64_t sampled_ns;
    struct cpu_time charged;
};

/** Adds a warning, with the missing share and the remedy, for each gap that chance cannot explain.
 */
void coverage_warn(struct profile *profile, const struct coverage *coverage);
