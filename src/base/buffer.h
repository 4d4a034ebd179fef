/** Growable bytes or text. Zero-initialised is empty. */
#pragma once

#include <stdint.h>

#include "base/cursor.h"
#include "base/macros.h"

struct buffer {
    char *data;
    size_t size;
    size_t capacity;
};

/** Room for `extra` more bytes, at the pointer returned. Add what you wrote to `size`. */
char *buffer_reserve(struct buffer *buffer, size_t extra);

void buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_append_text(struct buffer *buffer, const char *text);
void buffer_append_char(struct buffer *buffer, char byte);
void buffer_append_uleb128(struct buffer *buffer, uint64_t value);
PRINTF_LIKE(2) void buffer_printf(struct buffer *buffer, const char *format, ...);

/** The contents with a NUL after them. Borrowed until the buffer changes. */
const char *buffer_text(struct buffer *buffer);

/** The contents with a NUL after them, for the caller to free. Leaves the buffer empty. */
char *buffer_release(struct buffer *buffer);

/** Borrowed until the buffer changes. */
static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
    return (struct bytes){(const uint8_t *)buffer->data, buffer->size};
}

void buffer_deinit(struct buffer *buffer);
