/** A piece of text that is not copied and does not end in NUL, and ways to take it apart. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct span {
    const char *text;
    size_t length;
};

static inline bool is_blank(char character)
{
    return character == ' ' || character == '\t' || character == '\r' || character == '\f';
}

static inline bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static inline struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

static inline struct span span_between(const char *start, const char *end)
{
    return (struct span){start, (size_t)(end - start)};
}

static inline const char *span_end(struct span span)
{
    return span.length ? span.text + span.length : span.text; // an empty one may be NULL
}

/** The first character, or NUL if there is none. */
static inline char span_first(struct span span)
{
    return span.length ? span.text[0] : '\0';
}

/** The last character, or NUL if there is none. */
static inline char span_last(struct span span)
{
    return span.length ? span.text[span.length - 1] : '\0';
}

static inline struct span span_trim(struct span span)
{
    while (is_blank(span_first(span)))
        span = (struct span){span.text + 1, span.length - 1};
    while (is_blank(span_last(span)))
        span.length--;
    return span;
}

static inline bool span_starts_with(struct span span, const char *prefix)
{
    size_t length = strlen(prefix);
    return span.length >= length && memcmp(span.text, prefix, length) == 0;
}

static inline bool span_is(struct span span, const char *text)
{
    return span.length == strlen(text) && span_starts_with(span, text);
}

bool span_is_one_of(struct span span, const char *const *texts, size_t count);
bool span_contains(struct span span, const char *text);

// Each of these removes what it names from `*span`, or returns false and leaves it as it was.
bool span_take_prefix(struct span *span, const char *prefix);
bool span_take_suffix(struct span *span, const char *suffix);

/** Removes the next or the last word, and the blanks around it. Empty when none is left. */
struct span span_take_word(struct span *span);
struct span span_take_last_word(struct span *span);

/** Removes all up to and including the first `separator`, or everything if there is none. */
struct span span_take_field(struct span *span, char separator);

/** Splits at the first or the last `separator`. The outputs change only if there is one. */
bool span_split(struct span span, const char *separator, struct span *before, struct span *after);
bool span_split_last(struct span span, const char *separator, struct span *before,
                     struct span *after);

/** Removes a final ":NUMBER", as in "file.c:12". */
bool span_take_line_number(struct span *span, uint32_t *line);

/** Removes a final "+0x1f" from a symbol. */
void span_drop_offset(struct span *symbol);

// Each of these needs the whole span to be the number, and the number to fit.
bool span_to_u64(struct span span, uint64_t *value);
bool span_to_u32(struct span span, uint32_t *value);
bool span_hex_to_u64(struct span span, uint64_t *value); // with or without 0x

/** A number such as "12", "0.25" or "1e3". It has no sign. */
bool span_to_real(struct span span, long double *value);

/** Seconds, with a point or a comma before the fraction, as nanoseconds. */
bool span_seconds_to_ns(struct span span, uint64_t *ns);
