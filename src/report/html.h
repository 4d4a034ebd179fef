/*
 * The viewer as one offline HTML file: the bundle built from web/, and a slot that holds the
 * profile as a compact, compressed payload. docs/viewer.md describes the payload.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct error;
struct profile;

/** A zeroed struct gives the defaults. */
struct html_options {
    const struct profile *base; // the profile to compare with, or NULL
    const char *metric;         // the metric shown first, or NULL for the profile's default
    bool full_names;            // keep template arguments and parameters in names
};

/** Writes the page with `profile` in its slot. */
struct error *html_write(const struct profile *profile, const struct html_options *options,
                         FILE *out) __attribute__((warn_unused_result));

/** Writes the page with an empty slot, for a server from which it fetches payloads. */
void html_write_empty_page(FILE *out);

/** Writes the payload alone, as the bytes that such a page fetches. */
struct error *html_write_payload(const struct profile *profile, const struct html_options *options,
                                 FILE *out) __attribute__((warn_unused_result));
