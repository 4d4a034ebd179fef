/** perf.data, from a file or a pipe: its records are put in time order and given to the recorder.
 */
#include <inttypes.h>
#include <zstd.h>

#include "base/file.h"
#include "base/text.h"
#include "format/decode.h"
#include "format/perf_metrics.h"
#include "format/perf_records.h"
#include "format/readers.h"
#include "profile/facts.h"
#include "record/naming.h"
#include "record/recorder.h"
#include "unwind/walk.h"

#define MAGIC "PERFILE2"
#define SWAPPED_MAGIC "2ELIFREP"

/** With more than this waiting for the end of a round, the older half goes on without it. */
#define MAX_QUEUED_SIZE (256 * MIB)

/** Stack copies are mostly alike, so they shrink far more than other files do. */
#define MAX_RECORD_RATIO 5000

#define NOTABLE_SHARE 20 // one in this many

enum record_type {
    FIRST_TYPE_OF_PERF = 64,
    RECORD_TRACING_DATA = 66,
    RECORD_FINISHED_ROUND = 68,
    RECORD_AUXTRACE = 71,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED_WITH_SIZE = 83,
};

struct perf_data {
    struct reading *reading;
    struct perf_header header;
    struct perf_records records;
    struct recorder *recorder;
    uint64_t settled_ns; // no later record will be older, once this round has ended
    ZSTD_DStream *zstd;
    struct buffer expanded; // the start of a record whose rest is still compressed
    uint64_t expanded_size;
};

static void perf_data_deinit(struct perf_data *data)
{
    recorder_destroy(data->recorder);
    perf_records_deinit(&data->records);
    perf_header_deinit(&data->header);
    ZSTD_freeDStream(data->zstd);
    buffer_deinit(&data->expanded);
}

static void deliver_until(struct perf_data *data, uint64_t time_ns)
{
    CLEANUP(event_queue_deinit) struct event_queue due = {0};
    event_queue_move(&data->records.queue, &due, time_ns);
    event_queue_sort(&due);
    VEC_EACH (queued, &due.events)
        recorder_add(data->recorder, &(*queued)->event);
}

static struct error *add_record(struct perf_data *data, struct perf_event_header record,
                                struct cursor body)
{
    struct event_queue *queue = &data->records.queue;
    if (record.type == RECORD_FINISHED_ROUND) {
        // A round visits each CPU's buffer in turn, so it can overlap only the one before it.
        deliver_until(data, data->settled_ns);
        data->settled_ns = data->records.latest_ns;
    }
    if (record.type >= FIRST_TYPE_OF_PERF)
        return perf_header_add_record(&data->header, record, body);
    if (!perf_records_add(&data->records, record, body))
        return reading_error(data->reading, ERROR_CORRUPT,
                             "a record of type %u does not match its event", record.type);
    if (queue->size > MAX_QUEUED_SIZE) {
        event_queue_sort(queue);
        deliver_until(data, queue->events.items[queue->events.count / 2]->event.time_ns);
    }
    return NULL;
}

static struct error *check_size(const struct perf_data *data, struct perf_event_header record)
{
    if (record.size >= sizeof(record))
        return NULL;
    return reading_error(data->reading, ERROR_CORRUPT, "a record has the impossible size %u",
                         record.size);
}

static struct error *add_expanded_records(struct perf_data *data)
{
    struct buffer *expanded = &data->expanded;
    struct cursor in = cursor_over(expanded->data, expanded->size);
    size_t used = 0;
    for (; cursor_left(&in) >= sizeof(struct perf_event_header); used = in.offset) {
        struct perf_event_header record = perf_read_record_header(&in);
        TRY(check_size(data, record));
        struct cursor body = cursor_slice(&in, record.size - sizeof(record));
        if (in.failed)
            break;
        TRY(add_record(data, record, body));
    }
    expanded->size -= used;
    memmove(expanded->data, expanded->data + used, expanded->size);
    return NULL;
}

/** All compressed records are pieces of one zstd stream. */
static struct error *expand(struct perf_data *data, struct cursor piece)
{
    struct reading *reading = data->reading;
    if (!data->zstd)
        data->zstd = must_allocate(ZSTD_createDStream());
    ZSTD_inBuffer from = {piece.data, piece.size};
    for (bool is_full = true; is_full || from.pos < from.size;) {
        ZSTD_outBuffer to = {buffer_reserve(&data->expanded, ZSTD_DStreamOutSize()),
                             ZSTD_DStreamOutSize()};
        size_t status = ZSTD_decompressStream(data->zstd, &to, &from);
        if (ZSTD_isError(status))
            return reading_error(reading, ERROR_CORRUPT, "bad zstd data: %s",
                                 ZSTD_getErrorName(status));
        is_full = to.pos == to.size;
        data->expanded.size += to.pos;
        data->expanded_size += to.pos;
        uint64_t limit = MAX(DECODE_FREE_EXPANSION, reading->in->offset * MAX_RECORD_RATIO);
        if (data->expanded_size > limit)
            return reading_error(reading, ERROR_LIMIT, "its records expand past the limit of %s",
                                 format_size(limit).text);
        TRY(add_expanded_records(data));
    }
    return NULL;
}

static bool skip_bytes(struct stream *in, uint64_t size)
{
    for (size_t step = 1; size && step; size -= step) {
        size_t available = stream_peek(in, 1).size;
        step = MIN(available, size);
        stream_skip(in, step);
    }
    return !size;
}

static struct error *read_records(struct perf_data *data)
{
    struct stream *in = data->reading->in;
    bool is_whole = true;
    while (is_whole && in->offset < data->header.data_end) {
        struct bytes bytes = stream_peek(in, sizeof(struct perf_event_header));
        if (!bytes.size && data->header.data_end == UINT64_MAX)
            break;
        struct cursor whole = cursor_over(bytes.data, bytes.size);
        struct perf_event_header record = perf_read_record_header(&whole);
        is_whole = !whole.failed && stream_peek(in, record.size).size >= record.size;
        if (!is_whole)
            break;
        TRY(check_size(data, record));
        struct cursor body =
            cursor_over(in->window.data + sizeof(record), record.size - sizeof(record));
        uint64_t trailing = 0; // bytes that follow a record but are not counted in its size
        if (record.type == RECORD_COMPRESSED_WITH_SIZE)
            TRY(expand(data, cursor_slice(&body, cursor_u64(&body))));
        else if (record.type == RECORD_COMPRESSED)
            TRY(expand(data, body));
        else if (record.type == RECORD_TRACING_DATA || record.type == RECORD_AUXTRACE)
            trailing = record.type == RECORD_AUXTRACE ? cursor_u64(&body) : cursor_u32(&body);
        else
            TRY(add_record(data, record, body));
        is_whole = skip_bytes(in, saturating_add(record.size, trailing));
    }
    if (!is_whole)
        profile_warn(data->reading->profile,
                     "%s is cut short at byte %" PRIu64 ", so later samples are missing.",
                     data->reading->name, in->offset);
    deliver_until(data, UINT64_MAX);
    return NULL;
}

/** The same release, with a symbol at the same random address, is the same run of the kernel. */
static bool kernel_is_running(const struct perf_data *data)
{
    const struct profile *strings = data->reading->profile;
    if (!data->records.kernel_symbol_address || !perf_header_has_own_kernel(&data->header))
        return false;
    CLEANUP(fclose_p) FILE *symbols = fopen("/proc/kallsyms", "re");
    CLEANUP(free_p) char *text = NULL;
    size_t capacity = 0;
    while (symbols && getline(&text, &capacity, symbols) > 0) {
        struct span line = {text, strcspn(text, "\n")};
        uint64_t address;
        if (span_is(span_take_last_word(&line), profile_text(strings, data->records.kernel_symbol)))
            return span_hex_to_u64(span_take_word(&line), &address) &&
                   address == data->records.kernel_symbol_address;
    }
    return false;
}

static void name_kernel(const struct perf_data *data, struct profile *profile)
{
    for (module_id id = 1; id < profile->modules.count; id++) {
        if (profile->modules.items[id].kind != MODULE_KERNEL)
            continue;
        if (!kernel_is_running(data)) {
            profile_warn(profile,
                         "Kernel frames show as addresses, because only the same boot of the "
                         "same machine can name them. There, `perf script` gives names.");
            return;
        }
        CLEANUP(symbolizer_destroy_p) struct symbolizer *kernel = symbolizer_create_kernel();
        naming_name_module(profile, id, kernel);
    }
}

static string_id event_name(const struct perf_data *data, size_t position, struct profile *profile)
{
    const struct recorded_event *event = &data->header.events[position];
    CLEANUP(free_p)
    char *name = event->name ? xstrdup(profile_text(data->reading->profile, event->name))
                             : xasprintf("event-%u-%llu", event->attr.type, event->attr.config);
    for (size_t earlier = 0; event->name && earlier < position; earlier++) {
        if (data->header.events[earlier].name == event->name) {
            CLEANUP(free_p) char *numbered = xasprintf("%s-%zu", name, position + 1);
            return profile_string(profile, numbered);
        }
    }
    return profile_string(profile, name);
}

/** Names the metrics, and puts them in the order that the events were asked for. */
static void name_metrics(const struct perf_data *data, struct profile *profile)
{
    metric_id order[MAX_METRICS], count = 0;
    string_id names[MAX_METRICS];
    for (size_t position = 0; position < data->header.event_count; position++) {
        for (metric_id id = 0; id < profile->metrics.count; id++) {
            if (!text_equal(profile_text(profile, profile->metrics.items[id].name),
                            data->header.events[position].position))
                continue;
            order[id] = count;
            names[count++] = event_name(data, position, profile);
        }
    }
    perf_renumber_metrics(profile, order);
    for (metric_id id = 0; id < count; id++)
        profile->metrics.items[id].name = names[id];
    perf_shorten_metric_names(profile);
}

static void describe_recording(const struct perf_data *data, struct profile *profile)
{
    const struct profile *strings = data->reading->profile;
    const struct {
        const char *key;
        string_id value;
    } facts[] = {{FACT_COMMAND, data->header.command},
                 {FACT_HOST, data->header.host},
                 {FACT_KERNEL, data->header.kernel}};
    for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
        if (facts[i].value)
            profile_set_fact(profile, facts[i].key, profile_text(strings, facts[i].value));
    VEC_EACH (warning, &strings->warnings)
        profile_warn(profile, "%s", profile_text(strings, *warning));
    VEC_EACH (sample, &profile->samples)
        profile->duration_ns = MAX(profile->duration_ns, sample->time_ns);

    const struct perf_records *records = &data->records;
    // Nothing tells whether a chain of frame pointers reached the root.
    if (records->chain_count) {
        profile_set_counter(profile, COUNTER_STACKS, 0);
        profile_set_counter(profile, COUNTER_WHOLE_STACKS, 0);
    }
    CLEANUP(free_p)
    char *cut_key =
        xasprintf(COUNTER_TRUNCATED_PREFIX "%s", unwind_stop_describe(UNWIND_STACK_END));
    if (!records->stackless_count && !records->foreign_count &&
        profile_counter(profile, cut_key) > profile->samples.count / NOTABLE_SHARE)
        profile_warn(profile, "perf copied too little of many stacks. `--call-graph dwarf,65528` "
                              "copies the most that it can, and `sonde record` reaches further.");
    if (records->shallow_count > records->chain_count / 2)
        profile_warn(
            profile,
            "Most stacks are at most two frames deep, so callers are missing if the program "
            "has no frame pointers. `perf record --call-graph dwarf` needs none.");
    if (records->stackless_count)
        profile_warn(profile,
                     "%s has samples with no stacks. Record with `perf record --call-graph dwarf`.",
                     data->reading->name);
    if (records->foreign_count)
        profile_warn(profile,
                     "%s has stack copies of %s, which Sonde cannot unwind. Use the text of "
                     "`perf script` from that machine.",
                     data->reading->name, profile_text(strings, data->header.architecture));
}

static struct error *read_perf_data(struct reading *reading)
{
    if (!reading->may_open_files)
        return error_new(ERROR_UNSUPPORTED,
                         "perf.data is of no use without the files that it names");
    if (memcmp(reading->in->window.data, SWAPPED_MAGIC, strlen(SWAPPED_MAGIC)) == 0)
        return error_hint(
            error_new(ERROR_UNSUPPORTED, "this perf.data is from a big-endian machine"),
            "pipe the text of `perf script` into Sonde instead");
    struct recorder_options options = {0};
    if (reading->options->debug)
        options.debug = *reading->options->debug;
    CLEANUP(perf_data_deinit)
    struct perf_data data = {reading, {reading}, {&data.header}, recorder_create(&options)};
    recorder_add(data.recorder, &(struct raw_event){.kind = RAW_COMM, .comm = "swapper"});
    TRY(perf_header_read(&data.header));
    TRY(read_records(&data));

    name_kernel(&data, recorder_profile(data.recorder));
    struct profile *profile = recorder_take_profile(data.recorder);
    name_metrics(&data, profile);
    describe_recording(&data, profile);
    profile_destroy(reading->profile);
    reading->profile = profile;
    return NULL;
}

static bool detect_perf_data(struct span head)
{
    return span_starts_with(head, MAGIC) || span_starts_with(head, SWAPPED_MAGIC);
}

const struct format_reader perf_data_reader = {"perf.data", detect_perf_data, read_perf_data};
