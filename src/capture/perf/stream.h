/*
 * Perf events opened over a whole target, writing to one ring for each CPU. Processes get an
 * inherited event for each thread and CPU; the system and cgroups get one for each CPU.
 */
#pragma once

#include "capture/perf/open.h"
#include "capture/perf/ring.h"

struct perf_descriptor {
    int fd;
    uint32_t attr_index;
    uint64_t id; // as in PERF_SAMPLE_ID; inherited copies report it too
};

struct perf_stream_options {
    const struct perf_event_attr *attrs;
    size_t attr_count;
    size_t ring_size;     // halved until it fits the budget of locked memory,
    size_t min_ring_size; // but not below this
    bool may_change_period;
};

struct perf_stream {
    VEC(struct perf_descriptor) descriptors;
    VEC(int) anchors;
    VEC(struct perf_ring) rings;
    int poll_fd;       // readable when a ring reaches the wake-up mark of its events
    bool follows_cpus; // the events are tied to CPUs, not to threads
    bool filters_cgroup;
    void *scratch;
};

#define PERF_STREAM_INIT ((struct perf_stream){.poll_fd = -1})

MUST_USE struct error *perf_stream_open(struct perf_stream *stream,
                                        const struct perf_stream_options *options,
                                        const struct capture_target *target);
void perf_stream_deinit(struct perf_stream *stream);

void perf_stream_set_enabled(struct perf_stream *stream, bool enabled);

/** Visits the records of each ring in turn. */
void perf_stream_read(struct perf_stream *stream, perf_record_fn *visit, void *context);
