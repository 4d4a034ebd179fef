/** What a profile holds that can be filtered or grouped by. */
#pragma once

#include "profile/profile.h"

struct contents {
    size_t processes; // that have samples
    size_t threads;
    string_vec label_keys; // borrowed from the profile
    uint64_t calls;        // counted exactly; 0 if none were
};

struct contents contents_of(const struct profile *profile);
void contents_deinit(struct contents *contents);
