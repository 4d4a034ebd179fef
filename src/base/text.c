#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/clock.h"

struct unit {
    const char *name;
    uint64_t scale;
};

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && text_equal(text + length - suffix_length, suffix);
}

const char *path_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

size_t parse_hex_prefix(const char *text, size_t length, uint64_t *value)
{
    size_t start = length > 2 && text[0] == '0' && tolower((uint8_t)text[1]) == 'x' ? 2 : 0;
    size_t end = start;
    uint64_t number = 0;
    for (; end < MIN(length, start + 2 * sizeof(number)) && isxdigit((uint8_t)text[end]); end++) {
        // Letters have bit 6 set, and count from 1 in their low bits.
        uint8_t digit = (uint8_t)text[end];
        number = number << 4 | ((digit & 0xfU) + 9U * (digit >> 6));
    }
    *value = number;
    return end > start ? end : 0;
}

bool parse_u64(const char *text, uint64_t *value)
{
    if (!isdigit((unsigned char)*text))
        return false;
    char *end;
    errno = 0;
    uint64_t parsed = strtoull(text, &end, 10);
    if (errno || *end)
        return false;
    *value = parsed;
    return true;
}

/** Reads one number and its unit, moving `*text` past them. */
static bool take_quantity(const char **text, const struct unit *units, size_t unit_count,
                          double *value)
{
    size_t digits = strspn(*text, "0123456789.");
    char *end;
    double number = strtod(*text, &end);
    if (!digits || end != *text + digits)
        return false;
    end += strspn(end, " ");
    size_t length = strcspn(end, "0123456789.");
    for (size_t i = 0; i < unit_count; i++) {
        if (strlen(units[i].name) == length && strncasecmp(end, units[i].name, length) == 0) {
            *value += number * (double)units[i].scale;
            *text = end + length;
            return *value < (double)INT64_MAX;
        }
    }
    return false;
}

struct error *parse_duration(const char *text, uint64_t *ns)
{
    enum {
        MINUTE = 60,
        HOUR = 60 * MINUTE,
        DAY = 24 * HOUR,
        WEEK = 7 * DAY
    };
    static const struct unit units[] = {
        {"ns", 1},
        {"us", NS_PER_US},
        {"ms", NS_PER_MS},
        {"s", NS_PER_SECOND},
        {"", NS_PER_SECOND},
        {"m", MINUTE * NS_PER_SECOND},
        {"min", MINUTE * NS_PER_SECOND},
        {"h", HOUR * NS_PER_SECOND},
        {"d", DAY * NS_PER_SECOND},
        {"w", WEEK * NS_PER_SECOND},
    };
    double total = 0;
    const char *rest = text;
    do {
        if (!take_quantity(&rest, units, ARRAY_SIZE(units), &total))
            return error_new(ERROR_USAGE, "'%s' is not a duration such as 500ms, 10s or 2h", text);
    } while (*rest);
    *ns = (uint64_t)(total + 0.5); // NOLINT(bugprone-incorrect-roundings): never negative
    return NULL;
}

struct error *parse_size(const char *text, uint64_t *bytes)
{
    static const struct unit units[] = {
        {"", 1},      {"B", 1},         {"K", KIB},        {"KB", KIB},        {"KiB", KIB},
        {"M", MIB},   {"MB", MIB},      {"MiB", MIB},      {"G", GIB},         {"GB", GIB},
        {"GiB", GIB}, {"T", KIB * GIB}, {"TB", KIB * GIB}, {"TiB", KIB * GIB},
    };
    double total = 0;
    const char *rest = text;
    if (!take_quantity(&rest, units, ARRAY_SIZE(units), &total) || *rest)
        return error_new(ERROR_USAGE, "'%s' is not a size such as 4096, 128K or 2G", text);
    *bytes = (uint64_t)total;
    return NULL;
}

size_t utf8_decode(const char *text, size_t length, uint32_t *code_point)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    if (!length)
        return 0;
    if (bytes[0] < 0x80) {
        *code_point = bytes[0];
        return 1;
    }
    size_t size = (size_t)__builtin_clz(~((uint32_t)bytes[0] << 24));
    if (size < 2 || size >= ARRAY_SIZE(smallest) || size > length)
        return 0;
    uint32_t value = bytes[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = value >= 0xd800 && value <= 0xdfff;
    if (value < smallest[size] || value > 0x10ffff || surrogate)
        return 0;
    *code_point = value;
    return size;
}

static bool is_printable(uint32_t code_point)
{
    bool control = code_point < ' ' || (code_point >= 0x7f && code_point <= 0x9f);
    bool reorders = (code_point >= 0x2028 && code_point <= 0x202e) ||
                    (code_point >= 0x2066 && code_point <= 0x2069);
    bool barred_from_xml = code_point == 0xfffe || code_point == 0xffff;
    return !control && !reorders && !barred_from_xml;
}

/** Sixteen bytes at a time: C++ names are long, and nearly always ASCII. */
static bool is_plain_ascii(const char *text, size_t length)
{
    typedef int8_t chunk __attribute__((vector_size(16)));
    chunk bytes;
    chunk odd = {0};
    for (size_t at = 0; length >= sizeof(bytes) && at < length; at += sizeof(bytes)) {
        memcpy(&bytes, text + MIN(at, length - sizeof(bytes)), sizeof(bytes));
        odd |= (bytes < ' ') | (bytes > '~');
    }
    for (size_t at = 0; length < sizeof(bytes) && at < length; at++)
        if (text[at] < ' ' || text[at] > '~')
            return false;
    uint64_t halves[2];
    memcpy(halves, &odd, sizeof(halves));
    return !(halves[0] | halves[1]);
}

void buffer_append_printable(struct buffer *buffer, const char *text)
{
    size_t length = strlen(text);
    if (is_plain_ascii(text, length)) {
        buffer_append(buffer, text, length);
        return;
    }
    for (const char *end = text + length; text < end;) {
        uint32_t code_point = 0;
        size_t size = utf8_decode(text, (size_t)(end - text), &code_point);
        if (size && is_printable(code_point)) {
            buffer_append(buffer, text, size);
            text += size;
        } else {
            buffer_printf(buffer, "\\x%02x", (unsigned char)*text++);
        }
    }
}

char *text_printable(const char *text)
{
    struct buffer buffer = {0};
    buffer_append_printable(&buffer, text);
    return buffer_release(&buffer);
}

void write_hex(char *out, const void *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    for (const uint8_t *byte = bytes; size--; byte++) {
        *out++ = digits[*byte >> 4];
        *out++ = digits[*byte & 0xf];
    }
}

void buffer_append_hex(struct buffer *buffer, const void *bytes, size_t size)
{
    write_hex(buffer_reserve(buffer, 2 * size), bytes, size);
    buffer->size += 2 * size;
}

/** Three significant digits in the largest unit that fits; `units` ascend from a scale of 1. */
static struct short_text format_scaled(uint64_t value, const struct unit *units, size_t count)
{
    const struct unit *unit = &units[count - 1];
    while (unit > units && value < unit->scale)
        unit--;
    double scaled = (double)value / (double)unit->scale;
    int decimals = unit == units || scaled >= 100 ? 0 : scaled >= 10 ? 1 : 2;
    struct short_text result;
    snprintf(result.text, sizeof(result.text), "%.*f %s", decimals, scaled, unit->name);
    return result;
}

struct short_text format_duration(uint64_t ns)
{
    static const struct unit units[] = {
        {"ns", 1}, {"us", NS_PER_US}, {"ms", NS_PER_MS}, {"s", NS_PER_SECOND}};
    return format_scaled(ns, units, ARRAY_SIZE(units));
}

struct short_text format_size(uint64_t bytes)
{
    static const struct unit units[] = {
        {"B", 1}, {"KiB", KIB}, {"MiB", MIB}, {"GiB", GIB}, {"TiB", KIB * GIB}};
    return format_scaled(bytes, units, ARRAY_SIZE(units));
}

struct short_text format_count(uint64_t count)
{
    char digits[sizeof("18446744073709551615")];
    int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
    struct short_text result = {0};
    char *out = result.text;
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return result;
}

const char *env_setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}
