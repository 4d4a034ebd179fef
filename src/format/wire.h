/** The wire format of Protocol Buffers, a field at a time: no message is ever built in memory. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_BYTES = 2,
    WIRE_FIXED32 = 5,
};

enum {
    WIRE_TYPE_BITS = 3
};

struct wire_field {
    uint64_t number;
    enum wire_type type;
    uint64_t value;
    struct cursor bytes; // of a varint too, so that packed and repeated numbers read alike
};

/** False at the end of the message, and at damage, which fails the cursor. */
static inline bool wire_next(struct cursor *in, struct wire_field *field)
{
    if (!cursor_left(in))
        return false;
    uint64_t key = cursor_uleb128(in);
    *field = (struct wire_field){key >> WIRE_TYPE_BITS, key % (1 << WIRE_TYPE_BITS)};
    size_t start = in->offset;
    if (field->type == WIRE_VARINT) {
        field->value = cursor_uleb128(in);
        field->bytes = cursor_over(in->data + start, in->offset - start);
    } else if (field->type == WIRE_BYTES) {
        field->bytes = cursor_slice(in, cursor_uleb128(in));
    } else if (field->type == WIRE_FIXED64 || field->type == WIRE_FIXED32) {
        field->value = field->type == WIRE_FIXED64 ? cursor_u64(in) : cursor_u32(in);
    } else {
        cursor_fail(in);
    }
    return !in->failed;
}

/** Reads the numbers of a message into `values`, by field number. False if it is damaged. */
static inline bool wire_read_numbers(struct cursor message, uint64_t *values, size_t count)
{
    memset(values, 0, count * sizeof(*values));
    for (struct wire_field field; wire_next(&message, &field);)
        if (field.number < count && field.type != WIRE_BYTES)
            values[field.number] = field.value;
    return !message.failed;
}

static inline void wire_put_number(struct buffer *out, size_t number, uint64_t value)
{
    if (!value)
        return;
    buffer_append_uleb128(out, number << WIRE_TYPE_BITS | WIRE_VARINT);
    buffer_append_uleb128(out, value);
}

/** Moves the contents of `from` into a field, and leaves it empty. */
static inline void wire_put_bytes(struct buffer *out, size_t number, struct buffer *from)
{
    buffer_append_uleb128(out, number << WIRE_TYPE_BITS | WIRE_BYTES);
    buffer_append_uleb128(out, from->size);
    buffer_append(out, from->data, from->size);
    from->size = 0;
}

/** Appends the fields of a message that holds only numbers, given by field number. */
static inline void wire_put_numbers(struct buffer *out, const uint64_t *values, size_t count)
{
    for (size_t number = 1; number < count; number++)
        wire_put_number(out, number, values[number]);
}
