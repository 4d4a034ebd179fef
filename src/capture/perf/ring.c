#include "capture/perf/ring.h"

#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

bool perf_ring_map(struct perf_ring *ring, int fd, size_t size)
{
    size_t page_size = (size_t)getpagesize();
    void *memory = mmap(NULL, page_size + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return false;
    *ring = (struct perf_ring){memory, (const uint8_t *)memory + page_size, size};
    return true;
}

void perf_ring_unmap(struct perf_ring *ring)
{
    if (ring->control)
        munmap(ring->control, (size_t)getpagesize() + ring->size);
    *ring = (struct perf_ring){0};
}

void perf_ring_read(struct perf_ring *ring, void *scratch, perf_record_fn *visit, void *context)
{
    if (!ring->control)
        return;
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t tail = ring->control->data_tail; tail < head;) {
        size_t offset = tail & (ring->size - 1);
        const void *record = ring->data + offset;
        // Records are aligned to the size of a header, so a header never wraps around.
        size_t size = ((const struct perf_event_header *)record)->size;
        size_t before_end = ring->size - offset;
        if (size > before_end) {
            memcpy(scratch, record, before_end);
            memcpy((uint8_t *)scratch + before_end, ring->data, size - before_end);
            record = scratch;
        }
        visit(context, record, size);
        tail = size ? tail + size : head;
        __atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
    }
}
