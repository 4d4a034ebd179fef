#include "report/html.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/text.h"
#include "report/html_header.h"

// All of the page but its slot. See web/meson.build.
extern const char viewer_page[];

#define SLOT_START "<script id=\"sonde-data\" type=\"application/octet-stream\">"
#define SLOT_END "</script>\n"

// Its base64 must fit in one string of a browser's, and those end near 512 MiB.
#define MAX_COMPRESSED_SIZE (256 * MIB)
#define MAX_PAYLOAD_SIZE GIB

enum {
    GZIP_WINDOW_BITS = MAX_WBITS + 16,
    GZIP_LEVEL = 4, // higher levels take several times as long over columns of numbers
};

static struct error *too_large(size_t limit, const char *state)
{
    return error_hint(error_new(ERROR_LIMIT,
                                "the profile is too large for a browser: its data is over %s%s",
                                format_size(limit).text, state),
                      "narrow it with --time, --process, --thread or --focus");
}

static struct error *check_size(size_t size)
{
    return size > MAX_PAYLOAD_SIZE ? too_large(MAX_PAYLOAD_SIZE, "") : NULL;
}

// Known at once, while encoding that much would take several copies of it.
static size_t size_of_names(const struct html_tables *tables)
{
    size_t size = 0;
    VEC_EACH (function, &tables->functions)
        size += strlen(function->full_name);
    return size;
}

static struct error *gzip(const struct buffer *plain, struct buffer *out)
{
    TRY(check_size(plain->size));
    z_stream stream = {.next_in = (const Bytef *)plain->data, .avail_in = (uInt)plain->size};
    if (deflateInit2(&stream, GZIP_LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return error_new(ERROR_SYSTEM, "cannot start compressing the page's data");
    stream.avail_out = (uInt)MIN(deflateBound(&stream, plain->size), MAX_COMPRESSED_SIZE);
    stream.next_out = (Bytef *)buffer_reserve(out, stream.avail_out);
    bool whole = deflate(&stream, Z_FINISH) == Z_STREAM_END;
    out->size += stream.total_out;
    deflateEnd(&stream);
    return whole ? NULL : too_large(MAX_COMPRESSED_SIZE, " once compressed");
}

static struct error *build_payload(const struct profile *profile,
                                   const struct html_options *options, struct buffer *out)
{
    CLEANUP(html_tables_deinit) struct html_tables tables;
    html_tables_init(&tables, profile, options->base, options->full_names);
    TRY(check_size(size_of_names(&tables)));
    struct html_slots slots = html_choose_slots(&tables);
    CLEANUP(buffer_deinit) struct buffer plain = {0};
    TRY(html_append_header(&tables, slots, options, &plain));
    html_append_columns(&tables, slots, &plain);
    return gzip(&plain, out);
}

static void write_base64(const struct buffer *bytes, FILE *out)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const int digit_bits = 6;
    const unsigned digit_mask = (1U << digit_bits) - 1;
    unsigned pending = 0;
    int pending_bits = 0;
    for (size_t i = 0; i < bytes->size; i++) {
        pending = pending << CHAR_BIT | (unsigned char)bytes->data[i];
        for (pending_bits += CHAR_BIT; pending_bits >= digit_bits; pending_bits -= digit_bits)
            putc_unlocked(digits[pending >> (pending_bits - digit_bits) & digit_mask], out);
    }
    if (pending_bits == 0)
        return;
    putc_unlocked(digits[pending << (digit_bits - pending_bits) & digit_mask], out);
    fputs(bytes->size % 3 == 1 ? "==" : "=", out);
}

struct error *html_write(const struct profile *profile, const struct html_options *options,
                         FILE *out)
{
    CLEANUP(buffer_deinit) struct buffer payload = {0};
    TRY(build_payload(profile, options, &payload));
    fputs(viewer_page, out);
    fputs(SLOT_START, out);
    write_base64(&payload, out);
    fputs(SLOT_END, out);
    return NULL;
}

void html_write_empty_page(FILE *out)
{
    fputs(viewer_page, out);
}

struct error *html_write_payload(const struct profile *profile, const struct html_options *options,
                                 FILE *out)
{
    CLEANUP(buffer_deinit) struct buffer payload = {0};
    TRY(build_payload(profile, options, &payload));
    fwrite(payload.data, 1, payload.size, out);
    return NULL;
}
