/* The ring buffer that the kernel writes a perf event's records to. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct perf_ring {
    struct perf_event_mmap_page *control; // NULL while unmapped
    const uint8_t *data;
    size_t size;
};

/** `size` is a power of two, and at least a page. False with errno set. */
bool perf_ring_map(struct perf_ring *ring, int fd, size_t size);
void perf_ring_unmap(struct perf_ring *ring);

/** A record's size has 16 bits. */
enum {
    PERF_MAX_RECORD_SIZE = 1 << 16
};

/** `record` starts with its header, is aligned to 8 bytes, and is borrowed for the call. */
typedef void perf_record_fn(void *context, const void *record, size_t size);

/** Visits and frees the records in the ring. `scratch` has room for the largest. */
void perf_ring_read(struct perf_ring *ring, void *scratch, perf_record_fn *visit, void *context);
