#include "profile/sonde_file.h"

#include <errno.h>
#include <string.h>
#include <zstd.h>

#include "base/file.h"
#include "profile/sonde.pb-c.h"

// Rows of samples in a record. This bounds the memory that a reader needs beside the profile.
enum {
    MAX_RECORD_SAMPLES = 1 << 16,
    COMPRESSION_LEVEL = 3
};

/** How many rows of each growing table are in the file. */
struct progress {
    size_t strings, modules, functions, frames, locations, names, stacks, threads, labels, metrics,
        source_lines;
};

struct sonde_writer {
    int fd;
    bool started;
    struct progress written;
    ZSTD_CCtx *compressor;
};

/** A record being put together. Its messages and columns live in the arena. */
struct draft {
    const struct profile *profile;
    struct arena arena;
    Sonde__Record record;
};

/** Starts the message `field` of the record, and declares `table` to point at it. */
#define BEGIN_TABLE(draft, field, init)                                                     \
    __typeof__((draft)->record.field) table = arena_alloc(&(draft)->arena, sizeof(*table)); \
    init(table);                                                                            \
    (draft)->record.field = table

/** Fills a column of `table` with `value`, evaluated for each index `row` in [first, end). */
#define COLUMN(draft, column, first, end, value)                                            \
    do {                                                                                    \
        table->n_##column = (end) - (first);                                                \
        table->column = arena_alloc(&(draft)->arena, table->n_##column * sizeof(uint64_t)); \
        for (size_t row = (first); row < (end); row++)                                      \
            table->column[row - (first)] = (value);                                         \
    } while (0)

/** A column that is the member of the same name of each new row of a profile's table. */
#define MEMBER(draft, rows, first, member)                     \
    COLUMN(draft, member, first, (draft)->profile->rows.count, \
           (draft)->profile->rows.items[row].member)

static void draft_strings(struct draft *draft, size_t first)
{
    const struct interner *strings = &draft->profile->strings;
    size_t size = 0;
    for (size_t id = first; id < strings->strings.count; id++)
        size += strings->strings.items[id].length + 1;
    uint8_t *next = arena_alloc(&draft->arena, size);
    draft->record.strings = (ProtobufCBinaryData){.len = size, .data = next};
    for (size_t id = first; id < strings->strings.count; id++)
        next =
            mempcpy(next, strings->strings.items[id].text, strings->strings.items[id].length + 1);
}

static void draft_modules(struct draft *draft, size_t first)
{
    BEGIN_TABLE(draft, modules, sonde__modules__init);
    MEMBER(draft, modules, first, path);
    MEMBER(draft, modules, first, build_id);
    MEMBER(draft, modules, first, kind);
}

static void draft_functions(struct draft *draft, size_t first)
{
    BEGIN_TABLE(draft, functions, sonde__functions__init);
    MEMBER(draft, functions, first, name);
    MEMBER(draft, functions, first, linkage_name);
    MEMBER(draft, functions, first, module);
    MEMBER(draft, functions, first, file);
    MEMBER(draft, functions, first, line);
}

static void draft_frames(struct draft *draft, size_t first)
{
    BEGIN_TABLE(draft, frames, sonde__frames__init);
    MEMBER(draft, frames, first, function);
    MEMBER(draft, frames, first, file);
    MEMBER(draft, frames, first, line);
    MEMBER(draft, frames, first, discriminator);
    MEMBER(draft, frames, first, inlined);
}

static void draft_locations(struct draft *draft, size_t first)
{
    BEGIN_TABLE(draft, locations, sonde__locations__init);
    MEMBER(draft, locations, first, module);
    MEMBER(draft, locations, first, address);
}

static void draft_names(struct draft *draft, size_t first)
{
    const struct profile *profile = draft->profile;
    const location_id *named = profile->named_locations.items;
    size_t end = profile->named_locations.count;
    BEGIN_TABLE(draft, names, sonde__names__init);
    COLUMN(draft, location_delta, first, end,
           (int64_t)named[row] - (row > first ? named[row - 1] : 0));
    COLUMN(draft, frame_count, first, end, profile->locations.items[named[row]].frame_count);
    CLEANUP(vec_deinit) u32_vec frames = {0};
    for (size_t row = first; row < end; row++)
        for (uint32_t i = 0; i < profile->locations.items[named[row]].frame_count; i++)
            VEC_PUSH(&frames, profile_location_frames(profile, named[row])[i]);
    COLUMN(draft, frames, 0, frames.count, frames.items[row]);
}

static void draft_stacks(struct draft *draft, size_t first)
{
    BEGIN_TABLE(draft, stacks, sonde__stacks__init);
    COLUMN(draft, parent_distance, first, draft->profile->stacks.count,
           row - draft->profile->stacks.items[row].parent);
    MEMBER(draft, stacks, first, location);
}

static void draft_threads(struct draft *draft, size_t first)
{
    BEGIN_TABLE(draft, threads, sonde__threads__init);
    MEMBER(draft, threads, first, pid);
    MEMBER(draft, threads, first, tid);
    MEMBER(draft, threads, first, name);
    MEMBER(draft, threads, first, process_name);
}

static void draft_labels(struct draft *draft, size_t first)
{
    BEGIN_TABLE(draft, labels, sonde__labels__init);
    MEMBER(draft, labels, first, parent);
    MEMBER(draft, labels, first, key);
    MEMBER(draft, labels, first, value);
}

static void draft_metrics(struct draft *draft, size_t first)
{
    BEGIN_TABLE(draft, metrics, sonde__metrics__init);
    MEMBER(draft, metrics, first, name);
    MEMBER(draft, metrics, first, unit);
    MEMBER(draft, metrics, first, flags);
}

static void draft_source_lines(struct draft *draft, size_t first)
{
    BEGIN_TABLE(draft, source_lines, sonde__source_lines__init);
    MEMBER(draft, source_lines, first, file);
    MEMBER(draft, source_lines, first, line);
    MEMBER(draft, source_lines, first, text);
}

static void draft_samples(struct draft *draft, size_t first, size_t end)
{
    const struct sample *samples = draft->profile->samples.items;
    BEGIN_TABLE(draft, samples, sonde__samples__init);
    COLUMN(draft, time_delta_ns, first, end,
           (int64_t)(samples[row].time_ns - (row > first ? samples[row - 1].time_ns : 0)));
    COLUMN(draft, weight, first, end, samples[row].weight);
    COLUMN(draft, count, first, end, samples[row].count);
    COLUMN(draft, stack, first, end, samples[row].stack);
    COLUMN(draft, thread, first, end, samples[row].thread);
    COLUMN(draft, labels, first, end, samples[row].labels);
    COLUMN(draft, metric, first, end, samples[row].metric);
}

static void draft_arcs(struct draft *draft)
{
    const struct arc *arcs = draft->profile->arcs.items;
    BEGIN_TABLE(draft, arcs, sonde__arcs__init);
    COLUMN(draft, caller_frame, 0, draft->profile->arcs.count, arcs[row].caller);
    COLUMN(draft, callee_function, 0, draft->profile->arcs.count, arcs[row].callee);
    MEMBER(draft, arcs, 0, calls);
    MEMBER(draft, arcs, 0, cost);
    MEMBER(draft, arcs, 0, metric);
}

static void draft_gauges(struct draft *draft)
{
    BEGIN_TABLE(draft, gauges, sonde__gauges__init);
    MEMBER(draft, gauges, 0, time_ns);
    MEMBER(draft, gauges, 0, value);
    MEMBER(draft, gauges, 0, name);
    MEMBER(draft, gauges, 0, pid);
}

static void draft_summary(struct draft *draft)
{
    const struct profile *profile = draft->profile;
    BEGIN_TABLE(draft, summary, sonde__summary__init);
    table->start_ns = profile->start_ns;
    table->duration_ns = profile->duration_ns;
    table->stacks_estimated = profile->stacks_estimated;
    COLUMN(draft, fact_key, 0, profile->facts.count, profile->facts.items[row].key);
    COLUMN(draft, fact_value, 0, profile->facts.count, profile->facts.items[row].value);
    COLUMN(draft, counter_key, 0, profile->counters.count, profile->counters.items[row].key);
    COLUMN(draft, counter_value, 0, profile->counters.count, profile->counters.items[row].value);
    COLUMN(draft, warning, 0, profile->warnings.count, profile->warnings.items[row]);
    COLUMN(draft, module_naming, 1, profile->modules.count, profile->modules.items[row].naming);
}

/** Drafts a table's new rows, if it has any, and counts them as written. */
static void draft_new_rows(struct draft *draft, void (*draft_table)(struct draft *, size_t),
                           size_t *written, size_t count)
{
    if (count > *written)
        draft_table(draft, *written);
    *written = count;
}

static void draft_tables(struct draft *draft, struct progress *written)
{
    const struct profile *profile = draft->profile;
    draft_new_rows(draft, draft_strings, &written->strings, profile->strings.strings.count);
    draft_new_rows(draft, draft_modules, &written->modules, profile->modules.count);
    draft_new_rows(draft, draft_functions, &written->functions, profile->functions.count);
    draft_new_rows(draft, draft_frames, &written->frames, profile->frames.count);
    draft_new_rows(draft, draft_locations, &written->locations, profile->locations.count);
    draft_new_rows(draft, draft_names, &written->names, profile->named_locations.count);
    draft_new_rows(draft, draft_stacks, &written->stacks, profile->stacks.count);
    draft_new_rows(draft, draft_threads, &written->threads, profile->threads.count);
    draft_new_rows(draft, draft_labels, &written->labels, profile->labels.count);
    draft_new_rows(draft, draft_metrics, &written->metrics, profile->metrics.count);
    draft_new_rows(draft, draft_source_lines, &written->source_lines, profile->source_lines.count);
    if (profile->arcs.count)
        draft_arcs(draft);
    if (profile->gauges.count)
        draft_gauges(draft);
    draft_summary(draft);
}

static void compress_record(ZSTD_CCtx *compressor, const Sonde__Record *record, struct buffer *out)
{
    size_t size = sonde__record__get_packed_size(record);
    CLEANUP(free_p) uint8_t *packed = xmalloc(size);
    sonde__record__pack(record, packed);
    size_t room = ZSTD_compressBound(size);
    size_t compressed = ZSTD_compress2(compressor, buffer_reserve(out, room), room, packed, size);
    // With room for the worst case, only a lack of memory can fail.
    if (ZSTD_isError(compressed))
        out_of_memory();
    out->size += compressed;
}

static void encode_news(struct sonde_writer *writer, const struct profile *profile, bool closing,
                        struct buffer *out)
{
    if (!writer->started) {
        const uint8_t version[] = {SONDE_FORMAT_VERSION, 0};
        buffer_append(out, SONDE_MAGIC, SONDE_MAGIC_SIZE);
        buffer_append(out, version, sizeof(version));
        writer->started = true;
    }
    size_t first = 0;
    do {
        size_t end = MIN(first + MAX_RECORD_SAMPLES, profile->samples.count);
        struct draft draft = {.profile = profile, .record = SONDE__RECORD__INIT};
        if (first == 0)
            draft_tables(&draft, &writer->written);
        draft_samples(&draft, first, end);
        draft.record.closing = closing && end == profile->samples.count;
        compress_record(writer->compressor, &draft.record, out);
        arena_deinit(&draft.arena);
        first = end;
    } while (first < profile->samples.count);
}

struct sonde_writer *sonde_writer_create(int fd)
{
    struct sonde_writer *writer = xmalloc(sizeof(*writer));
    *writer = (struct sonde_writer){
        .fd = fd,
        .written = {.strings = 1,
                    .modules = 1,
                    .functions = 1,
                    .frames = 1,
                    .locations = 1,
                    .stacks = 1,
                    .threads = 1,
                    .labels = 1},
        .compressor = must_allocate(ZSTD_createCCtx()),
    };
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_checksumFlag, 1);
    return writer;
}

void sonde_writer_destroy(struct sonde_writer *writer)
{
    if (!writer)
        return;
    ZSTD_freeCCtx(writer->compressor);
    free(writer);
}

static struct error *append(struct sonde_writer *writer, struct profile *profile, bool closing)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    encode_news(writer, profile, closing, &bytes);
    profile->samples.count = profile->arcs.count = profile->gauges.count = 0;
    return fd_write_all(writer->fd, bytes.data, bytes.size);
}

struct error *sonde_writer_append(struct sonde_writer *writer, struct profile *profile)
{
    return append(writer, profile, false);
}

struct error *sonde_writer_finish(struct sonde_writer *writer, struct profile *profile)
{
    return append(writer, profile, true);
}

void sonde_file_encode(const struct profile *profile, struct buffer *out)
{
    CLEANUP(sonde_writer_destroy_p) struct sonde_writer *writer = sonde_writer_create(-1);
    encode_news(writer, profile, true, out);
}

struct error *sonde_file_write(const struct profile *profile, FILE *out)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    sonde_file_encode(profile, &bytes);
    if (fwrite(bytes.data, 1, bytes.size, out) != bytes.size)
        return error_errno(errno, "cannot write the profile");
    return NULL;
}
