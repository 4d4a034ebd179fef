/**
 * Bytes from a file, a pipe, memory or a decoder, read a window at a time.
 *
 * A failure ends the stream early and is kept in it, so a reader need only stop when the bytes do;
 * whoever opened the stream then asks stream_take_error().
 */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"

/** The most that a format which cannot be read piece by piece may hold. */
#define STREAM_MAX_WHOLE_SIZE (2 * GIB)

struct stream;

struct stream_ops {
    /** Appends to `out` within its capacity; nothing only at the end. */
    struct error *(*produce)(struct stream *stream, struct buffer *out);
    void (*release)(void *state); // optional
};

struct stream {
    const struct stream_ops *ops;
    void *state;
    struct stream *inner; // what a decoder reads; owned
    int fd;               // borrowed; -1 unless the bytes come straight from a descriptor

    struct buffer storage;
    struct bytes window; // produced, and not yet skipped
    uint64_t offset;     // of the window's start
    bool ended;          // the window holds all that is left
    struct error *error;
};

// The descriptor or the bytes are borrowed until stream_destroy().
struct stream *stream_from_fd(int fd);
struct stream *stream_from_memory(const void *bytes, size_t size);

/** For decoders. Takes over `inner` and `state`. */
struct stream *stream_create(const struct stream_ops *ops, void *state, struct stream *inner);

void stream_destroy(struct stream *stream);
DEFINE_CLEANUP(stream_destroy, struct stream *)

/** The next bytes: at least `wanted`, unless fewer are left. Valid until the next peek. */
struct bytes stream_peek(struct stream *stream, size_t wanted);

/** Moves past bytes that have been peeked at. */
static inline void stream_skip(struct stream *stream, size_t size)
{
    stream->window = (struct bytes){stream->window.data + size, stream->window.size - size};
    stream->offset += size;
}

/** Peeks at the next `size` bytes and moves past them. The cursor has failed if there are fewer. */
struct cursor stream_take(struct stream *stream, size_t size);

/** Peeks at all that is left. */
MUST_USE struct error *stream_peek_all(struct stream *stream, struct bytes *all);

/**
 * Copies a part of the stream without moving in it. Unless the stream is a regular file, the part
 * must not have been skipped, and all that is left is brought into memory.
 */
MUST_USE struct error *stream_copy_at(struct stream *stream, uint64_t offset, size_t size,
                                      struct buffer *out);

/** Why the stream, or one that it decodes, ended early; or NULL. */
MUST_USE struct error *stream_take_error(struct stream *stream);
