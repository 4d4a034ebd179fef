/* Loading an eBPF object built on capture/bpf/kernel/maps.h, and saying why that failed. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct bpf_object;

struct ebpf_image {
    const void *bytes;
    size_t size;
    uint32_t slots_per_cpu; // how many of its programs may be under way on one CPU
    size_t min_ring_size;   // a power of two
    /** Optional: called before the object is loaded. */
    void (*adjust)(struct bpf_object *object, const void *context);
    const void *context;
};

/** Whether this process may use eBPF at all. The error names the cause and the remedy. */
MUST_USE struct error *ebpf_check_machine(void);

/** Sizes the maps for this machine and loads the programs named in `programs`, and no others. */
MUST_USE struct error *ebpf_load(const struct ebpf_image *image, const string_vec *programs,
                                 struct bpf_object **out);

/** The descriptors belong to the object. The names must exist. */
int ebpf_map_fd(const struct bpf_object *object, const char *name);
int ebpf_program_fd(const struct bpf_object *object, const char *name);

/** Maps the first `size` bytes of an array's values, until munmap(). */
MUST_USE struct error *ebpf_map_memory(const struct bpf_object *object, const char *name,
                                       size_t size, void **out);
