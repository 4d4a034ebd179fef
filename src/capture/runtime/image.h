/*
 * One program image of one process, from its start or fork to its exec or end: turns the records
 * of its channel into events. The process can write anything there at any time, so each record is
 * copied out, then checked.
 */
#pragma once

#include "capture/event.h"
#include "channel/protocol.h"

struct image;

/** What all the images of a recording share. It outlives them. */
struct image_context {
    uint32_t features; // enum channel_feature; records of other features are ignored
    uint64_t heap_interval_bytes;
    bool tells_mappings; // no other source does
    bool is_invited;     // Sonde did not start the processes, and takes only their labels

    bool is_enabled;
    uint64_t switched_ns; // before this time, `is_enabled` was the opposite

    // Updated by the images.
    uint64_t last_key;
    int64_t startup_ns; // CPU time before the timers began that no sample has yet
    uint64_t lost[CHANNEL_LOSS_COUNT];
    bool saw_allocation;
    bool saw_call;
};

/**
 * `channel` is borrowed. `previous`, unless NULL, is the image that this one has replaced by exec:
 * it is read to its end here, and may then only be destroyed.
 */
struct image *image_create(struct image_context *context, pid_t pid,
                           const struct channel_hello *hello, struct channel *channel,
                           struct image *previous, const struct event_sink *sink);
void image_destroy(struct image *image);

/** Emits what is new, and returns how many words of the ring that was. */
uint64_t image_drain(struct image *image, const struct event_sink *sink);

/**
 * A writer that is interrupted amid a record holds up those behind it. If that happened in the last
 * drain, gives the time after which events may be missing; otherwise 0.
 */
uint64_t image_held_ns(const struct image *image);

/** Emits all that is left, at the end of the process or, if it `still_runs`, of the recording. */
void image_finish(struct image *image, bool still_runs, const struct event_sink *sink);

bool image_has_open_region(const struct image *image);
