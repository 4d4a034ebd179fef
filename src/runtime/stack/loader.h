/*
 * What the dynamic loader has mapped, found without its lock: a signal handler or an allocation
 * hook may run while this thread holds that lock, or while another that holds it waits for ours.
 */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** Points into the object's own memory, so it is valid while the object is loaded. */
struct loaded_object {
    const struct link_map *link;
    uint64_t bias;
    const Elf64_Phdr *segments;
    size_t segment_count;
    uint64_t entry; // as an ELF address
};

bool loader_find(uint64_t address, struct loaded_object *object);

/** The same without reading the object, which another thread may be unloading. */
bool loader_has_address(uint64_t address);

/** The PT_LOAD segment that holds the runtime `address`, or NULL. */
const Elf64_Phdr *loader_segment_at(const struct loaded_object *object, uint64_t address);

/** The first segment of a type, or NULL. */
const Elf64_Phdr *loader_segment_of_type(const struct loaded_object *object, uint32_t type);

/** Returns the build ID's size, or 0. */
size_t loader_build_id(const struct loaded_object *object, const uint8_t **bytes);

/** True only if the object can never be unloaded. */
bool loader_is_permanent(const struct loaded_object *object);

/** For constructors, while nothing can be unloaded. */
bool loader_has_library(const char *part_of_name);

/** The path of the file that is mapped at [start, end), or "[vdso]". */
void loader_path(const struct loaded_object *object, uint64_t start, uint64_t end, char *path,
                 size_t path_size);
