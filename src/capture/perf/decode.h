/* The records of Sonde's own perf events, as raw events. perf_event_open(2) gives their layout. */
#pragma once

#include <linux/perf_event.h>

#include "capture/event.h"

/** The `sample_type` of side-band events, and so what ends each of their records. */
#define PERF_SIDEBAND_FIELDS (PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

/** The `sample_type` of sampling events. */
#define PERF_SAMPLE_FIELDS                                                         \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
     PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

struct perf_sample_origin {
    uint64_t id;    // of the event that was opened
    bool inherited; // the sample is from a copy of it
};

/**
 * Decodes a record of a side-band event. False for one that is of no use or is damaged. The event
 * points into `record`, which is aligned to 8 bytes.
 */
bool perf_decode_sideband(const void *record, size_t size, struct raw_event *event);

/** The same for a sampling event. A sample's one value has the period as weight, and no metric. */
bool perf_decode_sample(const void *record, size_t size, struct raw_event *event,
                        struct perf_sample_origin *origin);
