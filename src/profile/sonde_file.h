/** The `.sonde` file. docs/file-format.md describes its layout. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "base/error.h"
#include "profile/profile.h"

#define SONDE_MAGIC "SONDE\0"
#define SONDE_MAGIC_SIZE 6
#define SONDE_FORMAT_VERSION 1

/** The most that a file may expand to, unless the reader is given a lower limit. */
#define SONDE_MAX_EXPANDED_SIZE (4 * GIB)

bool sonde_file_detect(const void *bytes, size_t size);

struct sonde_read_options {
    size_t max_expanded_size; // 0 for SONDE_MAX_EXPANDED_SIZE
    bool require_whole;       // refuse a cut or damaged file, instead of keeping its whole records
};

/** `options` may be NULL. The profile's locations are all named and its totals checked. */
MUST_USE struct error *sonde_file_read(const void *bytes, size_t size,
                                       const struct sonde_read_options *options,
                                       struct profile **out);

/** Appends a whole file to `out`. */
void sonde_file_encode(const struct profile *profile, struct buffer *out);

MUST_USE struct error *sonde_file_write(const struct profile *profile, FILE *out);

/** Writes one growing profile as it grows. What it has written is always a readable file. */
struct sonde_writer;

/** The descriptor is borrowed. Nothing is written before the first append. */
struct sonde_writer *sonde_writer_create(int fd);
void sonde_writer_destroy(struct sonde_writer *writer);
DEFINE_CLEANUP(sonde_writer_destroy, struct sonde_writer *)

/**
 * Appends what is new in `profile`, and then empties its samples, arcs and gauges, so that a long
 * recording needs memory only for its distinct stacks. After an error, write no more.
 */
MUST_USE struct error *sonde_writer_append(struct sonde_writer *writer, struct profile *profile);

/** The last append, which marks the file as whole. */
MUST_USE struct error *sonde_writer_finish(struct sonde_writer *writer, struct profile *profile);
