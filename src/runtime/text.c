#include "runtime/text.h"

#include "runtime/system.h"

#include <string.h>
#include <sys/syscall.h>

static const char DIGITS[] = "0123456789abcdef";

struct text text_over(char *bytes, size_t size)
{
    bytes[0] = '\0';
    return (struct text){.bytes = bytes, .size = size};
}

void text_add(struct text *text, const char *string)
{
    while (*string && text->length + 1 < text->size)
        text->bytes[text->length++] = *string++;
    text->bytes[text->length] = '\0';
    text->is_cut |= *string != '\0';
}

void text_add_number(struct text *text, uint64_t number, unsigned base)
{
    char digits[sizeof("18446744073709551615")] = {0};
    char *first = digits + sizeof(digits) - 1;
    do {
        *--first = DIGITS[number % base];
        number /= base;
    } while (number);
    text_add(text, first);
}

uint64_t text_read_number(const char **string, unsigned base)
{
    uint64_t number = 0;
    for (const char *digit; (digit = memchr(DIGITS, **string, base)); ++*string)
        number = number * base + (uint64_t)(digit - DIGITS);
    return number;
}

void text_add_absolute_path(struct text *text, const char *path)
{
    if (path[0] != '/') {
        long size = SYSTEM_CALL(SYS_getcwd, text->bytes + text->length, text->size - text->length);
        if (size > 0) {
            text->length += (size_t)size - 1;
            text_add(text, "/");
        }
    }
    text_add(text, path);
}
