/**
 * Numbering functions by name alone, so that they match from one build to the next.
 *
 * A static C++ function is `f(int)` where it has a symbol and `f` where it was inlined everywhere.
 * Two such names share a key, as long as no profile has both.
 */
#pragma once

#include "profile/profile.h"

/** Zero-initialised is empty. Keys count from 1. */
struct name_keys {
    struct interner full_names; // by key
    struct interner stems;      // names without parameters or return types
    u32_vec key_of_stem;        // 0 for the stem of several names
    string_vec names;           // by key, once name_keys_finish() has made them
    struct interner shortened;
};

/** The key of each frame of `profile`, for the caller to free. */
uint32_t *name_keys_of_frames(struct name_keys *keys, const struct profile *profile);

/** Fills `names`. Call it once, after the last name_keys_of_frames(). */
void name_keys_finish(struct name_keys *keys, bool full_names);

void name_keys_deinit(struct name_keys *keys);
