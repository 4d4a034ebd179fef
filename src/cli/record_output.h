/*
 * Where a recording goes. A `.sonde` file is appended to as the recording runs; another format is
 * written when it ends.
 */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

#include <stdbool.h>

struct record_output;

/**
 * Fails at once if `path` cannot be written, and leaves an older file as it is. Unless
 * `keep_timeline`, what has been written stays in memory only as totals by stack.
 */
MUST_USE struct error *record_output_open(const char *path, bool keep_timeline,
                                          struct record_output **out);
void record_output_destroy(struct record_output *output);
DEFINE_CLEANUP(record_output_destroy, struct record_output *)

/** Writes what is new, where the format allows. The first call moves an older file to PATH.old. */
MUST_USE struct error *record_output_append(struct record_output *output, struct profile *profile);

/** Completes the file. `profile` then has all its names and samples, to be reported from. */
MUST_USE struct error *record_output_finish(struct record_output *output, struct profile *profile);

/** Whether the other commands can read the file. */
bool record_output_is_profile(const struct record_output *output);
