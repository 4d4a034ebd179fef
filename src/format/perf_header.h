/** What a perf.data file says about its recording, in its header or, through a pipe, in records. */
#pragma once

#include <linux/perf_event.h>

#include "capture/event.h"
#include "format/reading.h"
#include "profile/metric.h"

struct recorded_event {
    struct perf_event_attr attr;
    string_id name;           // 0 if the file gives none
    struct raw_metric metric; // called by the event's position, since its name may come later
    char position[sizeof("255")];
};

struct build_id {
    uint8_t bytes[RAW_BUILD_ID_MAX];
    uint8_t size;
};

/** Strings are those of the reading's profile. Set `reading` and zero the rest. */
struct perf_header {
    struct reading *reading;
    struct recorded_event *events; // never move
    size_t event_count;
    struct map event_by_id;
    VEC(struct build_id) build_ids;
    struct map build_id_by_path;
    string_id host, kernel, architecture, command;
    uint64_t data_end; // UINT64_MAX if the records go on to the end of the input
};

void perf_header_deinit(struct perf_header *header);

/** Reads the header, and leaves the input at the first record. */
MUST_USE struct error *perf_header_read(struct perf_header *header);

/** Takes in a record that stands for a part of the header. Any other is ignored. */
MUST_USE struct error *perf_header_add_record(struct perf_header *header,
                                              struct perf_event_header record, struct cursor body);

/** The event with that ID, or else the first. There must be one. */
const struct recorded_event *perf_header_event(const struct perf_header *header, uint64_t id);

/** Whether it was recorded on the release of Linux that is running here. */
bool perf_header_has_own_kernel(const struct perf_header *header);

struct perf_event_header perf_read_record_header(struct cursor *in);
