/** Numbering functions by their full names alone, so that they match from one build to the next. */
#pragma once

#include "analysis/analysis.h"

/** Zero-initialised is empty. Keys count from 1. */
struct name_keys {
    struct interner full_names;
    string_vec names; // by key, once name_keys_finish() has made them
    struct interner shortened;
};

/** The key of each frame of `analysis`, for the caller to free. */
uint32_t *name_keys_of_frames(struct name_keys *keys, const struct analysis *analysis);

/** Fills `names`. Call it once, after the last name_keys_of_frames(). */
void name_keys_finish(struct name_keys *keys, bool full_names);

void name_keys_deinit(struct name_keys *keys);
