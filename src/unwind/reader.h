/*
 * Bounded reading of unwind sections. It stands apart from base's cursor because libsonde.so links
 * nothing but this folder. Reading past the end yields 0 and sets `failed`.
 */
#pragma once

#include "unwind/table.h"

#include <string.h>

struct cfi_reader {
    const struct unwind_bytes *section;
    size_t offset;
    size_t end;
    bool failed;
};

static inline struct cfi_reader cfi_reader_at(const struct unwind_bytes *section, uint64_t offset)
{
    bool inside = offset <= section->size;
    return (struct cfi_reader){section, inside ? offset : section->size, section->size, !inside};
}

static inline bool cfi_at_end(const struct cfi_reader *in)
{
    return in->failed || in->offset >= in->end;
}

static inline bool cfi_skip(struct cfi_reader *in, uint64_t size)
{
    if (size > in->end - in->offset) {
        in->offset = in->end;
        in->failed = true;
        return false;
    }
    in->offset += size;
    return true;
}

/** A reader of the next `size` bytes, which `in` skips. */
static inline struct cfi_reader cfi_take(struct cfi_reader *in, uint64_t size)
{
    struct cfi_reader part = *in;
    cfi_skip(in, size);
    part.end = in->offset;
    part.failed = in->failed;
    return part;
}

/** A little-endian number of 1 to 8 bytes. */
static inline uint64_t cfi_unsigned(struct cfi_reader *in, size_t size)
{
    uint64_t value = 0;
    if (cfi_skip(in, size))
        memcpy(&value, in->section->data + in->offset - size, size);
    return value;
}

static inline int64_t cfi_signed(struct cfi_reader *in, size_t size)
{
    size_t unused_bits = 64 - 8 * size;
    return (int64_t)(cfi_unsigned(in, size) << unused_bits) >> unused_bits;
}

static inline uint8_t cfi_byte(struct cfi_reader *in)
{
    return (uint8_t)cfi_unsigned(in, 1);
}

static inline uint64_t cfi_leb(struct cfi_reader *in, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cfi_byte(in);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte & 0x80)
            continue;
        if (is_signed && (byte & 0x40) && shift + 7 < 64)
            value |= UINT64_MAX << (shift + 7);
        return value;
    }
    in->failed = true;
    return 0;
}

static inline uint64_t cfi_uleb(struct cfi_reader *in)
{
    return cfi_leb(in, false);
}

/** In two's complement, so that hostile values wrap instead of overflowing. */
static inline uint64_t cfi_sleb(struct cfi_reader *in)
{
    return cfi_leb(in, true);
}
