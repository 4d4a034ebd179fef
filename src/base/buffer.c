#include "base/buffer.h"

#include <stdio.h>
#include <string.h>

#include "base/vec.h"

enum {
    USUAL_PRINT_SIZE = 128
};

char *buffer_reserve(struct buffer *buffer, size_t extra)
{
    if (!buffer->data || extra > buffer->capacity - buffer->size)
        buffer->data = vec_grow(buffer->data, 1, buffer->size + extra, &buffer->capacity);
    return buffer->data + buffer->size;
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
    if (!size)
        return;
    memcpy(buffer_reserve(buffer, size), bytes, size);
    buffer->size += size;
}

void buffer_append_text(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void buffer_append_char(struct buffer *buffer, char byte)
{
    *buffer_reserve(buffer, 1) = byte;
    buffer->size++;
}

void buffer_append_uleb128(struct buffer *buffer, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        buffer_append_char(buffer, (char)(value | 0x80));
    buffer_append_char(buffer, (char)value);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    for (size_t room = USUAL_PRINT_SIZE;;) {
        va_list args;
        va_start(args, format);
        int length = vsnprintf(buffer_reserve(buffer, room), room, format, args);
        va_end(args);
        if (length < 0)
            return;
        if ((size_t)length < room) {
            buffer->size += (size_t)length;
            return;
        }
        room = (size_t)length + 1;
    }
}

const char *buffer_text(struct buffer *buffer)
{
    *buffer_reserve(buffer, 1) = '\0';
    return buffer->data;
}

char *buffer_release(struct buffer *buffer)
{
    buffer_text(buffer);
    char *text = buffer->data;
    *buffer = (struct buffer){0};
    return text;
}

void buffer_deinit(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
