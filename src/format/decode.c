#include "format/decode.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/memory.h"
#include "base/text.h"

enum {
    MAX_LAYERS = 3, // a pprof file is gzipped already, and people compress it again
    MIN_INPUT = 16, // more than any one character takes
    GZIP_WINDOW = 16 + MAX_WBITS,
    STEP_SIZE = 256 * KIB,
};

struct decoder;

/** Turns the start of `in` into bytes appended to `out`. Returns what is wrong, or NULL. */
typedef const char *decode_step(struct decoder *decoder, struct cursor *in, struct buffer *out);

struct decoder {
    const char *name;
    decode_step *step;
    size_t max_size;
    bool may_end; // it is between frames or characters
    z_stream gzip;
    ZSTD_DStream *zstd;
    iconv_t utf16;
};

static const char *gzip_step(struct decoder *decoder, struct cursor *in, struct buffer *out)
{
    z_stream *gzip = &decoder->gzip;
    gzip->next_in = in->data;
    gzip->avail_in = (uInt)MIN(in->size, STEP_SIZE);
    gzip->next_out = (Bytef *)out->data + out->size;
    gzip->avail_out = STEP_SIZE;
    int status = inflate(gzip, Z_NO_FLUSH);
    in->offset = (size_t)(gzip->next_in - in->data);
    out->size += STEP_SIZE - gzip->avail_out;
    decoder->may_end = status == Z_STREAM_END;
    if (status == Z_STREAM_END)
        status = inflateReset(gzip);
    if (status == Z_OK || status == Z_BUF_ERROR)
        return NULL;
    return gzip->msg ? gzip->msg : zError(status);
}

static const char *zstd_step(struct decoder *decoder, struct cursor *in, struct buffer *out)
{
    ZSTD_inBuffer from = {.src = in->data, .size = in->size};
    ZSTD_outBuffer to = {.dst = out->data + out->size, .size = STEP_SIZE};
    size_t status = ZSTD_decompressStream(decoder->zstd, &to, &from);
    in->offset = from.pos;
    out->size += to.pos;
    decoder->may_end = status == 0;
    return ZSTD_isError(status) ? ZSTD_getErrorName(status) : NULL;
}

static const char *utf16_step(struct decoder *decoder, struct cursor *in, struct buffer *out)
{
    if ((intptr_t)decoder->utf16 == -1)
        return "this system's iconv cannot convert it";
    char *from = (char *)in->data, *to = out->data + out->size;
    size_t from_left = MIN(in->size, STEP_SIZE / 2), to_left = STEP_SIZE;
    size_t status = iconv(decoder->utf16, &from, &from_left, &to, &to_left);
    in->offset = (size_t)(from - (const char *)in->data);
    out->size += STEP_SIZE - to_left;
    decoder->may_end = true;
    return status == (size_t)-1 && errno == EILSEQ ? "invalid character" : NULL;
}

static const char *carriage_return_step(struct decoder *decoder, struct cursor *in,
                                        struct buffer *out)
{
    while (cursor_left(in) && in->offset < STEP_SIZE) {
        char character = (char)cursor_u8(in);
        out->data[out->size++] = character == '\r' ? '\n' : character;
    }
    decoder->may_end = true;
    return NULL;
}

static struct error *check_expansion(const struct stream *stream, uint64_t expanded)
{
    const struct decoder *decoder = stream->state;
    const struct stream *file = stream;
    while (file->inner)
        file = file->inner;
    uint64_t limit = decoder->max_size;
    if (!limit)
        limit = MAX(DECODE_FREE_EXPANSION, file->offset * DECODE_MAX_RATIO);
    if (expanded <= limit)
        return NULL;
    return error_hint(
        error_new(ERROR_LIMIT, "it expands past the limit of %s", format_size(limit).text),
        "if you trust the file, decompress it first");
}

static struct error *produce_decoded(struct stream *stream, struct buffer *out)
{
    struct decoder *decoder = stream->state;
    size_t size_before = out->size;
    buffer_reserve(out, STEP_SIZE);
    while (out->size == size_before) {
        struct bytes input = stream_peek(stream->inner, MIN_INPUT);
        if (!input.size && decoder->may_end)
            return NULL;
        struct cursor in = cursor_over(input.data, input.size);
        const char *problem = decoder->step(decoder, &in, out);
        stream_skip(stream->inner, in.offset);
        if (!problem && !in.offset && out->size == size_before)
            problem = "it is cut short";
        if (problem)
            return error_new(ERROR_CORRUPT, "byte %" PRIu64 ": bad %s data: %s",
                             stream->inner->offset, decoder->name, problem);
    }
    return check_expansion(stream, stream->offset + out->size);
}

static void release_decoder(void *state)
{
    struct decoder *decoder = state;
    if (decoder->step == gzip_step)
        inflateEnd(&decoder->gzip);
    if (decoder->step == utf16_step && (intptr_t)decoder->utf16 != -1)
        iconv_close(decoder->utf16);
    ZSTD_freeDStream(decoder->zstd);
    free(decoder);
}

static struct stream *add_decoder(struct stream *inner, struct decoder settings)
{
    static const struct stream_ops ops = {produce_decoded, release_decoder};
    struct decoder *decoder = xmemdup(&settings, sizeof(settings));
    if (decoder->step == gzip_step && inflateInit2(&decoder->gzip, GZIP_WINDOW) != Z_OK)
        out_of_memory();
    if (decoder->step == zstd_step)
        decoder->zstd = must_allocate(ZSTD_createDStream());
    if (decoder->step == utf16_step)
        decoder->utf16 = iconv_open("UTF-8", decoder->name);
    return stream_create(&ops, decoder, inner);
}

/** Parsing all that the limit allows takes far longer than a trial that only expands it. */
static struct stream *add_decoder_after_trial(struct stream *inner, struct decoder settings)
{
    struct bytes head = stream_peek(inner, DECODE_FREE_EXPANSION / DECODE_MAX_RATIO);
    CLEANUP(stream_destroy_p)
    struct stream *trial = add_decoder(stream_from_memory(head.data, head.size), settings);
    while (stream_peek(trial, 1).size)
        stream_skip(trial, trial->window.size);
    struct stream *stream = add_decoder(inner, settings);
    if (trial->error && trial->error->kind == ERROR_LIMIT) {
        stream->error = TAKE(trial->error);
        stream->ended = true;
    }
    return stream;
}

static bool starts_with(struct stream *stream, const char *magic)
{
    struct bytes head = stream_peek(stream, strlen(magic));
    return head.size >= strlen(magic) && memcmp(head.data, magic, strlen(magic)) == 0;
}

/** Whether it is text whose lines end in a carriage return alone. */
static bool lacks_line_feeds(struct stream *stream)
{
    struct bytes head = stream_peek(stream, STEP_SIZE);
    for (size_t i = 0; i < head.size; i++)
        if (head.data[i] < '\t' || (head.data[i] == '\n' && i + 1 < head.size))
            return false;
    return memchr(head.data, '\r', head.size);
}

struct stream *decode_stream(struct stream *stream, size_t max_size)
{
    static const struct {
        const char *magic, *name;
        decode_step *step;
    } encodings[] = {
        {"\x1f\x8b", "gzip", gzip_step},         {"\x28\xb5\x2f\xfd", "zstd", zstd_step},
        {"\x50\x2a\x4d\x18", "zstd", zstd_step}, // pzstd starts with a skippable frame
        {"\xff\xfe", "UTF-16LE", utf16_step},    {"\xfe\xff", "UTF-16BE", utf16_step},
    };

    for (int layer = 0; layer < MAX_LAYERS; layer++) {
        size_t i = 0;
        while (i < ARRAY_SIZE(encodings) && !starts_with(stream, encodings[i].magic))
            i++;
        if (i == ARRAY_SIZE(encodings))
            break;
        stream = add_decoder_after_trial(
            stream, (struct decoder){encodings[i].name, encodings[i].step, max_size});
    }
    if (starts_with(stream, UTF8_MARK))
        stream_skip(stream, strlen(UTF8_MARK));
    if (lacks_line_feeds(stream))
        stream = add_decoder(stream, (struct decoder){"text", carriage_return_step, max_size});
    return stream;
}
