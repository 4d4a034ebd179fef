/** Reading what people type, and showing text that came from outside. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/buffer.h"
#include "base/error.h"

static inline bool text_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static inline bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix);

/** The part of a path after its last slash. */
const char *path_basename(const char *path);

/** A whole decimal number with no sign and nothing after it. */
bool parse_u64(const char *text, uint64_t *value);

/** Reads up to 16 hexadecimal digits, with or without "0x". Returns the bytes used: 0 for none. */
size_t parse_hex_prefix(const char *text, size_t length, uint64_t *value);

/** "250ms", "1.5s", "2m", "1h30m", "7d"; a bare number is seconds. */
MUST_USE struct error *parse_duration(const char *text, uint64_t *ns);

/** "4096", "128K", "1.5MiB", "2GB"; every unit is a power of 1024. */
MUST_USE struct error *parse_size(const char *text, uint64_t *bytes);

/** The length of the valid UTF-8 character at `text`, or 0. Sets `*code_point` if valid. */
size_t utf8_decode(const char *text, size_t length, uint32_t *code_point);

/**
 * Appends `text` as valid UTF-8 that cannot steer a terminal: control characters, direction
 * overrides and invalid bytes become \xNN.
 */
void buffer_append_printable(struct buffer *buffer, const char *text);

/** The same, as a string for the caller to free. */
char *text_printable(const char *text);

/** Bytes as lower-case hexadecimal: two characters for each, and no NUL. */
void write_hex(char *out, const void *bytes, size_t size);
void buffer_append_hex(struct buffer *buffer, const void *bytes, size_t size);

/** A short quantity for people, returned by value: `format_duration(ns).text`. */
struct short_text {
    char text[32];
};

struct short_text format_duration(uint64_t ns); // "1.25 s"
struct short_text format_size(uint64_t bytes);  // "3.50 MiB"
struct short_text format_count(uint64_t count); // "12,345"

/** An environment variable; NULL if it is unset or empty. */
const char *env_setting(const char *name);
