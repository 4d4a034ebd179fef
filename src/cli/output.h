/** Writing a profile in a format that the command line names. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "cli/input.h"
#include "format/writers.h"

struct comparison;
struct graph_options;

/** What to write. All is borrowed. */
struct output_request {
    const struct profile *profile;
    const struct profile *base;          // to compare with, or NULL
    const struct comparison *comparison; // of `base` and `profile`; svg needs it for a difference
    struct write_options options;
    uint64_t unfiltered_total; // of the metric; 0 if nothing was filtered
    bool full_names;
    const struct graph_options *graph; // for call graphs; NULL for the defaults
};

enum output_trait {
    OUTPUT_BINARY = 1 << 0,      // never sent to a terminal
    OUTPUT_ALL_METRICS = 1 << 1, // holds more than the chosen metric
    OUTPUT_COMPARES = 1 << 2,    // can show a difference from `base`
    OUTPUT_TIMES = 1 << 3,       // holds the time of each sample
};

struct output_format {
    const char *name;
    const char *extensions; // such as ".pb.gz .pprof"
    unsigned traits;        // enum output_trait
    // One of these is set: the first for other tools' formats, the second for the rest.
    format_writer *export;
    struct error *(*write)(const struct output_request *request, FILE *out);
};

/** A request for what was loaded, with the metric and the names that the options chose. */
struct output_request output_request_for(const struct input *input);

/** Appends the names of the formats that have all of `traits`, each after a space. */
void output_list_formats(unsigned traits, struct buffer *names);

/**
 * The format called `name`; or, for NULL, the one that the extension of `path` stands for; or else
 * the one called `fallback`, with a warning if the name suggests another. `path` and `fallback` may
 * be NULL too.
 */
MUST_USE struct error *output_choose_format(const char *name, const char *path,
                                            const char *fallback, const struct output_format **out);

/** Writes to a stream that the caller has opened, and will check. */
MUST_USE struct error *output_write_stream(const struct output_format *format,
                                           const struct output_request *request, FILE *out);

/** Writes to standard output for NULL or "-". A file is replaced only when the new one is whole. */
MUST_USE struct error *output_write(const struct output_format *format,
                                    const struct output_request *request, const char *path);
