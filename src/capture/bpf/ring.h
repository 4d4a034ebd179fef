/*
 * Reading an eBPF ring. libbpf's reader maps it twice over, which doubles its resident size, and
 * does not return while a busy target keeps writing.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"

/** Zero-initialised is unmapped. */
struct ebpf_ring {
    int poll_fd; // readable when a program has asked for a wake-up, not whenever there is data
    _Atomic uint64_t *read_position;
    const _Atomic uint64_t *write_position; // the data follows, a page later
    size_t size;
};

MUST_USE struct error *ebpf_ring_map(struct ebpf_ring *ring, int map_fd, size_t size);
void ebpf_ring_unmap(struct ebpf_ring *ring);

/** Visits the records that had been written when it was called. */
void ebpf_ring_read(struct ebpf_ring *ring, void (*visit)(void *context, const void *record),
                    void *context);
