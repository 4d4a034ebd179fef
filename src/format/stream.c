#include "format/stream.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"

#define CHUNK_SIZE (256 * KIB)

static struct error *produce_from_fd(struct stream *stream, struct buffer *out)
{
    ssize_t size = TEMP_FAILURE_RETRY(read(stream->fd, out->data + out->size, CHUNK_SIZE));
    if (size < 0)
        return error_errno(errno, "cannot read");
    out->size += (size_t)size;
    return NULL;
}

struct stream *stream_create(const struct stream_ops *ops, void *state, struct stream *inner)
{
    struct stream *stream = xmalloc(sizeof(*stream));
    *stream = (struct stream){.ops = ops, .state = state, .inner = inner, .fd = -1};
    stream->window.data = (const uint8_t *)"";
    return stream;
}

struct stream *stream_from_fd(int fd)
{
    static const struct stream_ops ops = {.produce = produce_from_fd};
    struct stream *stream = stream_create(&ops, NULL, NULL);
    stream->fd = fd;
    return stream;
}

struct stream *stream_from_memory(const void *bytes, size_t size)
{
    struct stream *stream = stream_create(NULL, NULL, NULL);
    if (size)
        stream->window = (struct bytes){bytes, size};
    stream->ended = true;
    return stream;
}

void stream_destroy(struct stream *stream)
{
    if (!stream)
        return;
    if (stream->ops && stream->ops->release)
        stream->ops->release(stream->state);
    stream_destroy(stream->inner);
    buffer_deinit(&stream->storage);
    error_destroy(stream->error);
    free(stream);
}

static void extend_window(struct stream *stream)
{
    struct buffer *storage = &stream->storage;
    size_t kept = stream->window.size;
    if (kept && kept != storage->size)
        memmove(storage->data, stream->window.data, kept);
    storage->size = kept;
    buffer_reserve(storage, CHUNK_SIZE);
    stream->error = stream->ops->produce(stream, storage);
    stream->ended = stream->error || storage->size == kept;
    stream->window = (struct bytes){(const uint8_t *)storage->data, storage->size};
}

struct bytes stream_peek(struct stream *stream, size_t wanted)
{
    while (stream->window.size < wanted && !stream->ended)
        extend_window(stream);
    return stream->window;
}

struct cursor stream_take(struct stream *stream, size_t size)
{
    struct bytes window = stream_peek(stream, size);
    if (window.size < size)
        return (struct cursor){.failed = true};
    stream_skip(stream, size);
    return cursor_over(window.data, size);
}

struct error *stream_peek_all(struct stream *stream, struct bytes *all)
{
    struct stat status;
    bool is_too_large = stream->fd >= 0 && fstat(stream->fd, &status) == 0 &&
                        (uint64_t)status.st_size > STREAM_MAX_WHOLE_SIZE;
    *all = stream_peek(stream, is_too_large ? 0 : STREAM_MAX_WHOLE_SIZE + 1);
    if (is_too_large || all->size > STREAM_MAX_WHOLE_SIZE)
        return error_new(ERROR_LIMIT, "it is larger than the limit of %s",
                         format_size(STREAM_MAX_WHOLE_SIZE).text);
    return stream_take_error(stream);
}

struct error *stream_copy_at(struct stream *stream, uint64_t offset, size_t size,
                             struct buffer *out)
{
    if (stream->fd >= 0 && lseek(stream->fd, 0, SEEK_CUR) >= 0) {
        if (pread(stream->fd, buffer_reserve(out, size), size, (off_t)offset) == (ssize_t)size) {
            out->size += size;
            return NULL;
        }
    } else {
        struct bytes all;
        TRY(stream_peek_all(stream, &all));
        struct cursor in = cursor_over(all.data, all.size);
        cursor_seek(&in, offset - stream->offset);
        const uint8_t *part = cursor_take(&in, size);
        if (!in.failed) {
            buffer_append(out, part, size);
            return NULL;
        }
    }
    return error_new(ERROR_CORRUPT, "byte %" PRIu64 ": the file is cut short", offset);
}

struct error *stream_take_error(struct stream *stream)
{
    struct error *cause = stream->inner ? stream_take_error(stream->inner) : NULL;
    return cause ? cause : TAKE(stream->error);
}
