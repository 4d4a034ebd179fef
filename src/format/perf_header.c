/** The layout is that of tools/perf/Documentation/perf.data-file-format.txt in Linux. */
#include "format/perf_header.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "base/text.h"
#include "capture/perf/event_names.h"
#include "profile/facts.h"

#define MAX_SECTION_SIZE (64 * MIB)
#define MISC_HAS_BUILD_ID_SIZE (1 << 15)

enum {
    PIPE_HEADER_SIZE = 16,
    FILE_HEADER_SIZE = 104,
    SECTION_SIZE = 16,
    BUILD_ID_FIELD_SIZE = 24,
    UPDATE_OF_NAME = 2,
};

enum record_type {
    RECORD_ATTR = 64,
    RECORD_BUILD_ID = 67,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80,
};

enum feature {
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_OS_RELEASE = 4,
    FEATURE_ARCHITECTURE = 6,
    FEATURE_COMMAND = 11,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_DIRECTORY = 24,
};

struct section {
    uint64_t offset, size;
};

void perf_header_deinit(struct perf_header *header)
{
    free(header->events);
    map_deinit(&header->event_by_id);
    vec_deinit(&header->build_ids);
    map_deinit(&header->build_id_by_path);
}

struct perf_event_header perf_read_record_header(struct cursor *in)
{
    struct perf_event_header header;
    header.type = cursor_u32(in);
    header.misc = cursor_u16(in);
    header.size = cursor_u16(in);
    return header;
}

const struct recorded_event *perf_header_event(const struct perf_header *header, uint64_t id)
{
    const uint64_t *position = header->event_count > 1 ? map_find(&header->event_by_id, id) : NULL;
    return &header->events[position ? *position : 0];
}

bool perf_header_has_own_kernel(const struct perf_header *header)
{
    struct utsname own;
    return uname(&own) == 0 &&
           text_equal(own.release, profile_text(header->reading->profile, header->kernel));
}

static struct error *add_event(struct perf_header *header, struct cursor attr, struct cursor ids)
{
    if (attr.size < PERF_ATTR_SIZE_VER0)
        return reading_error(header->reading, ERROR_CORRUPT, "an event's description is cut short");
    if (header->event_count == MAX_METRICS)
        return reading_error(header->reading, ERROR_LIMIT, "more than the limit of %d events",
                             MAX_METRICS);
    if (!header->events)
        header->events = xcalloc(MAX_METRICS, sizeof(*header->events));
    struct recorded_event *event = &header->events[header->event_count];
    memcpy(&event->attr, attr.data, MIN(attr.size, sizeof(event->attr)));
    snprintf(event->position, sizeof(event->position), "%u", (uint8_t)header->event_count);
    bool is_clock =
        perf_event_is_clock(&(struct perf_event_kind){event->attr.type, event->attr.config});
    event->metric =
        (struct raw_metric){event->position, is_clock ? RAW_UNIT_NANOSECONDS : RAW_UNIT_COUNT};
    while (cursor_left(&ids) >= sizeof(uint64_t))
        *map_slot(&header->event_by_id, cursor_u64(&ids)) = header->event_count;
    header->event_count++;
    return NULL;
}

static string_id string_of(struct perf_header *header, struct cursor text)
{
    return reading_string(header->reading, (struct span){(const char *)text.data, text.size});
}

static string_id take_string(struct perf_header *header, struct cursor *in)
{
    return string_of(header, cursor_slice(in, cursor_u32(in)));
}

static void add_build_id(struct perf_header *header, uint16_t misc, struct cursor in)
{
    cursor_u32(&in); // the process
    const uint8_t *field = cursor_take(&in, BUILD_ID_FIELD_SIZE);
    if (!field)
        return;
    struct build_id id = {.size = RAW_BUILD_ID_MAX};
    memcpy(id.bytes, field, RAW_BUILD_ID_MAX);
    if (misc & MISC_HAS_BUILD_ID_SIZE)
        id.size = MIN(field[RAW_BUILD_ID_MAX], RAW_BUILD_ID_MAX);
    else // older versions pad a shorter ID with zeros
        while (id.size && memcmp(id.bytes + id.size - 4, "\0\0\0", 4) == 0)
            id.size -= 4;
    string_id path = string_of(header, cursor_slice(&in, cursor_left(&in)));
    *map_slot(&header->build_id_by_path, path) = header->build_ids.count;
    VEC_PUSH(&header->build_ids, id);
}

static void read_build_ids(struct perf_header *header, struct cursor in)
{
    while (cursor_left(&in)) {
        struct perf_event_header record = perf_read_record_header(&in);
        add_build_id(header, record.misc, cursor_slice(&in, record.size - sizeof(record)));
    }
}

static void read_event_names(struct perf_header *header, struct cursor in)
{
    uint32_t count = cursor_u32(&in), attr_size = cursor_u32(&in);
    for (size_t i = 0; i < MIN(count, header->event_count); i++) {
        cursor_take(&in, attr_size);
        uint64_t id_count = cursor_u32(&in);
        header->events[i].name = take_string(header, &in);
        cursor_take(&in, id_count * sizeof(uint64_t));
    }
}

static void read_command(struct perf_header *header, struct cursor in)
{
    CLEANUP(buffer_deinit) struct buffer command = {0};
    for (uint32_t count = cursor_u32(&in); count && !in.failed; count--)
        buffer_printf(&command, "%s%s", command.size ? " " : "",
                      profile_text(header->reading->profile, take_string(header, &in)));
    header->command = profile_string(header->reading->profile, buffer_text(&command));
}

static void read_feature(struct perf_header *header, uint64_t feature, struct cursor in)
{
    if (feature == FEATURE_BUILD_ID)
        read_build_ids(header, in);
    else if (feature == FEATURE_HOSTNAME)
        header->host = take_string(header, &in);
    else if (feature == FEATURE_OS_RELEASE)
        header->kernel = take_string(header, &in);
    else if (feature == FEATURE_ARCHITECTURE)
        header->architecture = take_string(header, &in);
    else if (feature == FEATURE_COMMAND)
        read_command(header, in);
    else if (feature == FEATURE_EVENT_NAMES)
        read_event_names(header, in);
}

struct error *perf_header_add_record(struct perf_header *header, struct perf_event_header record,
                                     struct cursor body)
{
    if (record.type == RECORD_ATTR) {
        struct cursor start = body;
        cursor_u32(&start); // the type, which the size follows
        struct cursor attr = cursor_slice(&body, cursor_u32(&start));
        return add_event(header, attr, body);
    }
    if (record.type == RECORD_BUILD_ID) {
        add_build_id(header, record.misc, body);
    } else if (record.type == RECORD_FEATURE) {
        uint64_t feature = cursor_u64(&body);
        read_feature(header, feature, body);
    } else if (record.type == RECORD_EVENT_UPDATE && cursor_u64(&body) == UPDATE_OF_NAME) {
        const uint64_t *position = map_find(&header->event_by_id, cursor_u64(&body));
        if (position)
            header->events[*position].name =
                string_of(header, cursor_slice(&body, cursor_left(&body)));
    }
    return NULL;
}

static struct section take_section(struct cursor *in)
{
    uint64_t offset = cursor_u64(in);
    return (struct section){offset, cursor_u64(in)};
}

static struct error *load_section(struct perf_header *header, struct section section,
                                  struct buffer *storage, struct cursor *bytes)
{
    if (section.size > MAX_SECTION_SIZE)
        return error_new(ERROR_LIMIT,
                         "byte %" PRIu64 ": a part of the header is larger than the limit of %s",
                         section.offset, format_size(MAX_SECTION_SIZE).text);
    storage->size = 0;
    TRY(stream_copy_at(header->reading->in, section.offset, section.size, storage));
    *bytes = cursor_over(storage->data, storage->size);
    return NULL;
}

static struct error *read_events(struct perf_header *header, struct section section,
                                 uint64_t entry_size)
{
    CLEANUP(buffer_deinit) struct buffer table = {0};
    CLEANUP(buffer_deinit) struct buffer id_list = {0};
    struct cursor entries = {0}, ids = {0};
    TRY(load_section(header, section, &table, &entries));
    while (cursor_left(&entries)) {
        struct cursor attr = cursor_slice(&entries, entry_size - SECTION_SIZE);
        TRY(load_section(header, take_section(&entries), &id_list, &ids));
        TRY(add_event(header, attr, ids));
    }
    return NULL;
}

/** Their table follows the records, with an entry for each bit that is set. */
static struct error *read_features(struct perf_header *header, uint64_t bits)
{
    CLEANUP(buffer_deinit) struct buffer table = {0};
    CLEANUP(buffer_deinit) struct buffer contents = {0};
    struct section place = {header->data_end, (uint64_t)__builtin_popcountll(bits) * SECTION_SIZE};
    struct cursor entries = {0}, feature_bytes = {0};
    TRY(load_section(header, place, &table, &entries));
    for (uint64_t feature = 0; feature <= FEATURE_EVENT_NAMES; feature++) {
        if (!(bits >> feature & 1))
            continue;
        TRY(load_section(header, take_section(&entries), &contents, &feature_bytes));
        read_feature(header, feature, feature_bytes);
    }
    return NULL;
}

static struct error *read_file_header(struct perf_header *header, struct cursor in)
{
    struct reading *reading = header->reading;
    uint64_t entry_size = cursor_u64(&in);
    struct section events = take_section(&in), data = take_section(&in);
    take_section(&in); // the types of events, long unused
    uint64_t features = cursor_u64(&in);
    if (in.failed || data.offset > MAX_SECTION_SIZE || data.size > INT64_MAX)
        return reading_error(reading, ERROR_CORRUPT,
                             "the perf.data header is damaged or cut short");
    if (features >> FEATURE_DIRECTORY & 1)
        return error_hint(
            error_new(ERROR_UNSUPPORTED, "it is one part of a `perf record --threads` folder"),
            "pipe the text of `perf script` into Sonde instead");
    TRY(read_events(header, events, entry_size));
    if (data.size) {
        header->data_end = data.offset + data.size;
        CLEANUP(error_destroy_p) struct error *err = read_features(header, features);
        if (err && err->kind == ERROR_LIMIT)
            return TAKE(err);
        if (err)
            profile_warn(reading->profile,
                         "%s lacks its event names and build IDs, so files are taken on trust: %s.",
                         reading->name, err->message);
    } else {
        profile_warn(reading->profile,
                     "%s was not finished by perf, so its last samples are missing.",
                     reading->name);
    }
    if (stream_take(reading->in, data.offset).failed)
        return reading_error(reading, ERROR_CORRUPT, "the file ends before its records");
    return NULL;
}

struct error *perf_header_read(struct perf_header *header)
{
    struct bytes bytes = stream_peek(header->reading->in, FILE_HEADER_SIZE);
    struct cursor in = cursor_over(bytes.data, bytes.size);
    cursor_u64(&in); // the magic
    header->data_end = UINT64_MAX;
    if (cursor_u64(&in) != PIPE_HEADER_SIZE)
        return read_file_header(header, in);
    stream_skip(header->reading->in, PIPE_HEADER_SIZE);
    return NULL;
}
