#include "profile/sonde_file.h"

#include <zstd.h>

#include "base/cursor.h"
#include "base/text.h"
#include "profile/facts.h"
#include "profile/metric.h"
#include "profile/sonde_record.h"

// zstd cannot pack more tightly than this, so a frame that claims more is damaged.
#define MAX_COMPRESSION_RATIO (48 * KIB)
#define CHECKSUM_FLAG 0x04 // in the byte after a frame's magic number (RFC 8878, 3.1.1.1.1)

struct reading {
    struct cursor in;
    ZSTD_DCtx *decompressor;
    struct record_reader records;
    Sonde__Summary *summary; // the latest
    size_t record_count;
    bool closed;
};

static void reading_deinit(struct reading *reading)
{
    ZSTD_freeDCtx(reading->decompressor);
    record_reader_deinit(&reading->records);
    sonde__summary__free_unpacked(reading->summary, NULL);
}

static void record_destroy(Sonde__Record *record)
{
    sonde__record__free_unpacked(record, NULL);
}
DEFINE_CLEANUP(record_destroy, Sonde__Record *)

bool sonde_file_detect(const void *bytes, size_t size)
{
    return size >= SONDE_MAGIC_SIZE && memcmp(bytes, SONDE_MAGIC, SONDE_MAGIC_SIZE) == 0;
}

struct zstd_frame {
    const uint8_t *data;
    size_t size;
    size_t expanded_size;
};

/** Reads the headers of the frame at `in`. False if it is cut or damaged. */
static bool peek_frame(struct cursor in, struct zstd_frame *frame)
{
    struct cursor header = in;
    if (cursor_u32(&header) != ZSTD_MAGICNUMBER || !(cursor_u8(&header) & CHECKSUM_FLAG))
        return false;
    frame->data = in.data + in.offset;
    frame->size = ZSTD_findFrameCompressedSize(frame->data, cursor_left(&in));
    frame->expanded_size = ZSTD_getFrameContentSize(frame->data, cursor_left(&in));
    return !ZSTD_isError(frame->size) &&
           frame->expanded_size / MAX_COMPRESSION_RATIO <= frame->size;
}

/** Frames state their sizes, so a file past the limit is refused before any is expanded. */
static struct error *check_expanded_size(struct cursor in, size_t limit)
{
    size_t room = limit;
    for (struct zstd_frame frame; peek_frame(in, &frame); cursor_take(&in, frame.size)) {
        if (frame.expanded_size > room)
            return error_new(ERROR_LIMIT, "it expands past the limit of %s",
                             format_size(limit).text);
        room -= frame.expanded_size;
    }
    return NULL;
}

/** Expands the next frame and moves past it. Leaves `*record` NULL if it is cut or damaged. */
static struct error *next_record(struct reading *reading, Sonde__Record **record)
{
    struct zstd_frame frame;
    if (!peek_frame(reading->in, &frame))
        return NULL;
    size_t size = frame.expanded_size;
    CLEANUP(free_p) uint8_t *packed = xmalloc(size);
    if (ZSTD_decompressDCtx(reading->decompressor, packed, size, frame.data, frame.size) != size)
        return NULL;
    *record = sonde__record__unpack(NULL, size, packed);
    if (!*record)
        return error_new(ERROR_CORRUPT, "it is not a valid message");
    cursor_take(&reading->in, frame.size);
    return NULL;
}

static struct error *read_records(struct reading *reading)
{
    while (!reading->closed) {
        size_t offset = reading->in.offset;
        CLEANUP(record_destroy_p) Sonde__Record *record = NULL;
        struct error *err = next_record(reading, &record);
        if (record)
            err = record_reader_apply(&reading->records, record);
        if (err || !record)
            return error_wrap(err, "the record at byte %zu", offset);
        if (record->summary) {
            sonde__summary__free_unpacked(reading->summary, NULL);
            reading->summary = TAKE(record->summary);
        }
        reading->closed = record->closing;
        reading->record_count++;
    }
    return NULL;
}

static struct error *read_header(struct cursor *in)
{
    if (!sonde_file_detect(in->data, in->size))
        return error_new(ERROR_CORRUPT, "not a .sonde file");
    cursor_take(in, SONDE_MAGIC_SIZE);
    unsigned version = cursor_u16(in);
    if (in->failed)
        return error_new(ERROR_CORRUPT, "cut short in its header");
    if (version != SONDE_FORMAT_VERSION)
        return error_hint(error_new(ERROR_UNSUPPORTED, "format version %u is not known", version),
                          "open it with a newer release of Sonde");
    return NULL;
}

static struct error *judge_ending(const struct reading *reading, bool require_whole,
                                  struct profile *profile)
{
    size_t offset = reading->in.offset;
    size_t left = cursor_left(&reading->in);
    if (reading->closed && !left)
        return NULL;
    if (require_whole || !reading->record_count)
        return error_new(ERROR_CORRUPT, "cut short or damaged at byte %zu", offset);
    if (reading->closed)
        profile_warn(profile, "The %zu bytes after the profile's end were ignored.", left);
    else if (left)
        profile_warn(profile,
                     "The file is incomplete: it is cut short or damaged at byte %zu. "
                     "This is what came before.",
                     offset);
    else
        profile_warn(profile, "The file is incomplete: its recording was killed, ran out of disk "
                              "or is still going. This is what was written.");
    return NULL;
}

struct error *sonde_file_read(const void *bytes, size_t size,
                              const struct sonde_read_options *options, struct profile **out)
{
    struct sonde_read_options chosen = options ? *options : (struct sonde_read_options){0};
    CLEANUP(profile_destroy_p) struct profile *profile = profile_create();
    CLEANUP(reading_deinit)
    struct reading reading = {.in = cursor_over(bytes, size),
                              .decompressor = must_allocate(ZSTD_createDCtx())};
    record_reader_init(&reading.records, profile);
    TRY(read_header(&reading.in));
    TRY(check_expanded_size(reading.in, chosen.max_expanded_size ?: SONDE_MAX_EXPANDED_SIZE));
    TRY(read_records(&reading));
    TRY(judge_ending(&reading, chosen.require_whole, profile));
    if (reading.summary)
        TRY(record_reader_summarize(&reading.records, reading.summary));
    profile_keep_last_snapshots(profile);
    TRY(profile_check_totals(profile));
    profile_name_the_rest(profile);
    *out = TAKE(profile);
    return NULL;
}
