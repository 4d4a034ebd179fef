/**
 * The one way to read outside bytes. A read past the end yields zero and sets `failed`, which stays
 * set, so a parser may check once after several reads. Numbers are little-endian.
 * Nothing here allocates or needs linking, so signal handlers may use it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct bytes {
    const uint8_t *data;
    size_t size;
};

struct cursor {
    const uint8_t *data;
    size_t size;
    size_t offset;
    bool failed;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
    return (struct cursor){.data = data, .size = size};
}

static inline size_t cursor_left(const struct cursor *in)
{
    return in->size - in->offset;
}

static inline void cursor_fail(struct cursor *in)
{
    in->failed = true;
    in->offset = in->size;
}

static inline void cursor_seek(struct cursor *in, uint64_t offset)
{
    if (in->failed || offset > in->size)
        cursor_fail(in);
    else
        in->offset = offset;
}

/** The next `size` bytes, or NULL if there are fewer. */
static inline const uint8_t *cursor_take(struct cursor *in, uint64_t size)
{
    if (size > cursor_left(in)) {
        cursor_fail(in);
        return NULL;
    }
    const uint8_t *bytes = in->data ? in->data + in->offset : NULL;
    in->offset += size;
    return bytes;
}

/** A cursor over the next `size` bytes alone. */
static inline struct cursor cursor_slice(struct cursor *in, uint64_t size)
{
    const uint8_t *bytes = cursor_take(in, size);
    return (struct cursor){.data = bytes, .size = bytes ? size : 0, .failed = in->failed};
}

/** An unsigned number of `size` bytes, at most 8. */
static inline uint64_t cursor_uint(struct cursor *in, size_t size)
{
    uint64_t value = 0;
    const uint8_t *bytes = cursor_take(in, size);
    if (bytes && size <= sizeof(value))
        memcpy(&value, bytes, size);
    return value;
}

static inline uint8_t cursor_u8(struct cursor *in)
{
    return (uint8_t)cursor_uint(in, sizeof(uint8_t));
}

static inline uint16_t cursor_u16(struct cursor *in)
{
    return (uint16_t)cursor_uint(in, sizeof(uint16_t));
}

static inline uint32_t cursor_u32(struct cursor *in)
{
    return (uint32_t)cursor_uint(in, sizeof(uint32_t));
}

static inline uint64_t cursor_u64(struct cursor *in)
{
    return cursor_uint(in, sizeof(uint64_t));
}

static inline uint64_t cursor_leb128(struct cursor *in, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64;) {
        uint8_t byte = cursor_u8(in);
        value |= (uint64_t)(byte & 0x7f) << shift;
        shift += 7;
        if (byte & 0x80)
            continue;
        bool negative = is_signed && (byte & 0x40) && shift < 64;
        return negative ? value | UINT64_MAX << shift : value;
    }
    cursor_fail(in);
    return 0;
}

/** Also Protocol Buffers' varint. */
static inline uint64_t cursor_uleb128(struct cursor *in)
{
    return cursor_leb128(in, false);
}

static inline int64_t cursor_sleb128(struct cursor *in)
{
    return (int64_t)cursor_leb128(in, true);
}

/** A string that ends in NUL, or "" if none ends before the bytes do. */
static inline const char *cursor_string(struct cursor *in)
{
    const uint8_t *end = cursor_left(in) ? memchr(in->data + in->offset, 0, cursor_left(in)) : NULL;
    if (!end) {
        cursor_fail(in);
        return "";
    }
    const uint8_t *start = in->data + in->offset;
    in->offset += (size_t)(end - start) + 1;
    return (const char *)start;
}
