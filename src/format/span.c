#include "format/span.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"

enum {
    MAX_HEX_DIGITS = 16,
    MAX_REAL_LENGTH = 63,
};

bool span_is_one_of(struct span span, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (span_is(span, texts[i]))
            return true;
    return false;
}

bool span_contains(struct span span, const char *text)
{
    return span.length && memmem(span.text, span.length, text, strlen(text));
}

bool span_take_prefix(struct span *span, const char *prefix)
{
    if (!span_starts_with(*span, prefix))
        return false;
    *span = span_between(span->text + strlen(prefix), span_end(*span));
    return true;
}

bool span_take_suffix(struct span *span, const char *suffix)
{
    size_t length = strlen(suffix);
    if (span->length < length || memcmp(span_end(*span) - length, suffix, length) != 0)
        return false;
    span->length -= length;
    return true;
}

struct span span_take_word(struct span *span)
{
    struct span all = span_trim(*span);
    struct span word = {all.text, 0};
    while (word.length < all.length && !is_blank(all.text[word.length]))
        word.length++;
    *span = span_trim(span_between(span_end(word), span_end(all)));
    return word;
}

struct span span_take_last_word(struct span *span)
{
    struct span all = span_trim(*span);
    struct span rest = all;
    while (rest.length && !is_blank(span_last(rest)))
        rest.length--;
    *span = span_trim(rest);
    return span_between(span_end(rest), span_end(all));
}

struct span span_take_field(struct span *span, char separator)
{
    const char *end = span_end(*span);
    const char *found = span->length ? memchr(span->text, separator, span->length) : NULL;
    struct span field = span_between(span->text, found ? found : end);
    *span = span_between(found ? found + 1 : end, end);
    return field;
}

bool span_split(struct span span, const char *separator, struct span *before, struct span *after)
{
    size_t length = strlen(separator);
    const char *found = span.length ? memmem(span.text, span.length, separator, length) : NULL;
    if (!found)
        return false;
    *before = span_between(span.text, found);
    *after = span_between(found + length, span_end(span));
    return true;
}

bool span_split_last(struct span span, const char *separator, struct span *before,
                     struct span *after)
{
    for (struct span head = span; head.length; head.length--) {
        const char *rest = span_end(head);
        if (span_take_suffix(&head, separator)) {
            *before = head;
            *after = span_between(rest, span_end(span));
            return true;
        }
    }
    return false;
}

bool span_take_line_number(struct span *span, uint32_t *line)
{
    struct span file, number;
    if (!span_split_last(*span, ":", &file, &number) || !span_to_u32(number, line))
        return false;
    *span = file;
    return true;
}

void span_drop_offset(struct span *symbol)
{
    struct span name, digits;
    uint64_t offset;
    if (span_split_last(*symbol, "+0x", &name, &digits) && name.length &&
        span_hex_to_u64(digits, &offset))
        *symbol = name;
}

bool span_to_u64(struct span span, uint64_t *value)
{
    uint64_t number = 0;
    for (size_t i = 0; i < span.length; i++)
        if (!is_digit(span.text[i]) || __builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, span.text[i] - '0', &number))
            return false;
    if (span.length)
        *value = number;
    return span.length > 0;
}

bool span_to_u32(struct span span, uint32_t *value)
{
    uint64_t number;
    if (!span_to_u64(span, &number) || number > UINT32_MAX)
        return false;
    *value = (uint32_t)number;
    return true;
}

static int hex_digit(char character)
{
    if (is_digit(character))
        return character - '0';
    if (character >= 'a' && character <= 'f')
        return character - 'a' + 10;
    return character >= 'A' && character <= 'F' ? character - 'A' + 10 : -1;
}

bool span_hex_to_u64(struct span span, uint64_t *value)
{
    span_take_prefix(&span, "0x");
    if (!span.length || span.length > MAX_HEX_DIGITS)
        return false;
    uint64_t number = 0;
    for (size_t i = 0; i < span.length; i++) {
        int digit = hex_digit(span.text[i]);
        if (digit < 0)
            return false;
        number = number * 16 + (uint64_t)digit;
    }
    *value = number;
    return true;
}

bool span_to_real(struct span span, long double *value)
{
    uint64_t whole;
    if (span_to_u64(span, &whole)) {
        *value = whole;
        return true;
    }
    if (span.length > MAX_REAL_LENGTH || !(is_digit(span_first(span)) || span_first(span) == '.'))
        return false;
    char text[MAX_REAL_LENGTH + 1] = "";
    memcpy(text, span.text, span.length);
    char *end;
    *value = strtold(text, &end);
    return strspn(text, "0123456789.eE+-") == span.length && !*end && isfinite(*value);
}

bool span_seconds_to_ns(struct span span, uint64_t *ns)
{
    struct span whole = span, fraction = span_of("");
    if (!span_split(span, ".", &whole, &fraction))
        span_split(span, ",", &whole, &fraction);
    uint64_t total;
    if (!span_to_u64(whole, &total) || total >= INT64_MAX / NS_PER_SECOND)
        return false;
    total *= NS_PER_SECOND;
    uint64_t place = NS_PER_SECOND;
    for (size_t i = 0; i < fraction.length; i++) {
        if (!is_digit(fraction.text[i]))
            return false;
        place /= 10;
        total += place * (uint64_t)(fraction.text[i] - '0');
    }
    *ns = total;
    return true;
}
