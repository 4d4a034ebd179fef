#include "capture/bpf/ring.h"

#include <errno.h>
#include <linux/bpf.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "capture/bpf/protocol.h"

// The kernel repeats the ring after its end, so that a record that wraps reads as one piece.
#define OVERHANG (128 * KIB)

_Static_assert(OVERHANG > BPF_RINGBUF_HDR_SZ + sizeof(struct ebpf_sample) +
                              sizeof(uint64_t) * (EBPF_MAX_KERNEL_FRAMES + EBPF_MAX_USER_FRAMES),
               "the largest record fits");

struct error *ebpf_ring_map(struct ebpf_ring *ring, int map_fd, size_t size)
{
    struct epoll_event interest = {.events = EPOLLIN | EPOLLET};
    *ring = (struct ebpf_ring){epoll_create1(EPOLL_CLOEXEC), .size = size};
    if (ring->poll_fd < 0 || epoll_ctl(ring->poll_fd, EPOLL_CTL_ADD, map_fd, &interest) != 0)
        return error_errno(errno, "cannot watch the eBPF ring");
    void *memory = mmap(NULL, EBPF_PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, map_fd, 0);
    if (memory != MAP_FAILED) {
        ring->read_position = memory;
        memory = mmap(NULL, EBPF_PAGE_SIZE + size + OVERHANG, PROT_READ, MAP_SHARED, map_fd,
                      EBPF_PAGE_SIZE);
    }
    if (memory == MAP_FAILED)
        return error_errno(errno, "cannot map the eBPF ring");
    ring->write_position = memory;
    return NULL;
}

void ebpf_ring_unmap(struct ebpf_ring *ring)
{
    if (ring->size && ring->poll_fd >= 0)
        close(ring->poll_fd);
    if (ring->read_position)
        munmap(ring->read_position, EBPF_PAGE_SIZE);
    if (ring->write_position)
        munmap((void *)ring->write_position, EBPF_PAGE_SIZE + ring->size + OVERHANG);
    *ring = (struct ebpf_ring){0};
}

void ebpf_ring_read(struct ebpf_ring *ring, void (*visit)(void *context, const void *record),
                    void *context)
{
    epoll_wait(ring->poll_fd, &(struct epoll_event){0}, 1, 0);
    const uint8_t *data = (const uint8_t *)ring->write_position + EBPF_PAGE_SIZE;
    uint64_t end = atomic_load_explicit(ring->write_position, memory_order_acquire);
    for (uint64_t position = *ring->read_position; position < end;) {
        const uint8_t *header = data + position % ring->size;
        uint32_t length = __atomic_load_n((const uint32_t *)header, __ATOMIC_ACQUIRE);
        if (length & BPF_RINGBUF_BUSY_BIT)
            return;
        visit(context, header + BPF_RINGBUF_HDR_SZ); // the programs never discard one
        position += (BPF_RINGBUF_HDR_SZ + length + sizeof(uint64_t) - 1) & -sizeof(uint64_t);
        atomic_store_explicit(ring->read_position, position, memory_order_release);
    }
}
