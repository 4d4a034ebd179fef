/**
 * Writers of other tools' formats. Each sees only the model, and leaves it to the caller to check
 * the stream for failed writes. docs/formats.md says what each keeps and loses.
 */
#pragma once

#include <stdio.h>

#include "profile/metric.h"

struct write_options {
    struct metric_view metric; // the one to write; or, in a format that holds several, the default
    bool metric_given;         // the user chose it: write it alone, and in its own unit
    bool lines;                // frames carry their file and line
    bool per_thread;           // stacks start with their process and thread
};

typedef struct error *format_writer(const struct profile *profile,
                                    const struct write_options *options, FILE *out);

MUST_USE format_writer folded_write;
MUST_USE format_writer pprof_write;
MUST_USE format_writer callgrind_write;
MUST_USE format_writer speedscope_write;
MUST_USE format_writer firefox_write;
MUST_USE format_writer llvm_sample_write;
