/* Strings in fixed buffers, where snprintf() and the locale are not safe to use. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** Always ends in NUL. What does not fit is cut off. */
struct text {
    char *bytes;
    size_t size;
    size_t length;
    bool is_cut;
};

/** Empty text in a buffer of at least one byte. */
struct text text_over(char *bytes, size_t size);

void text_add(struct text *text, const char *string);

/** `base` is 10 or 16. */
void text_add_number(struct text *text, uint64_t number, unsigned base);

/** Reads digits of `base`, 10 or 16, and moves `*string` past them. */
uint64_t text_read_number(const char **string, unsigned base);

/** Adds `path`, after the working directory if it is relative. */
void text_add_absolute_path(struct text *text, const char *path);
