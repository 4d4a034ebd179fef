/**
 * Reading a profile in any supported format. The format is told by content, under gzip or zstd and
 * in UTF-8 or UTF-16. What could not be used is described in the profile's warnings.
 * docs/formats.md lists the formats and the limits.
 */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

struct debug_options;

/** The choices for `read_options.unit`. */
#define FOLDED_UNITS "samples|ns|us|ms|s|bytes"

/** Zero is a valid value. All is borrowed for the call. */
struct read_options {
    const char *binary;                // the profiled program, for formats that hold no names
    const struct debug_options *debug; // where to look for debug files, or NULL
    const char *unit;                  // of the numbers in folded stacks; NULL for samples
    bool exact_times;                  // keep each sample's time, however much memory that takes
    bool allow_empty;                  // a well-formed file with no samples is no error
    size_t max_expanded_size;          // a limit below the stated ones, or 0
    const char *format; // "pprof", "folded" and so on, to refuse the rest; NULL for any
};

/** Reads `path`, or standard input for "-". Errors and warnings name the file. */
MUST_USE struct error *format_read_file(const char *path, const struct read_options *options,
                                        struct profile **out);

/**
 * Reads bytes that came from a stranger. No file is opened, so addresses that come without names
 * are `module+0xOFFSET`, and formats that are useless without their binaries are refused.
 */
MUST_USE struct error *format_read_memory(const void *bytes, size_t size,
                                          const struct read_options *options, struct profile **out);
