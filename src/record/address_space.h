/* The executable mappings of one process at one time. Zero-initialised is empty. */
#pragma once

#include "record/code_files.h"
#include "unwind/space.h"

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t bias; // runtime address minus the file's own
    uint64_t mapped_ns;
    struct code_file *file;
};

struct address_space {
    VEC(struct mapping) mappings; // in order, without overlaps
    uint64_t version;             // rises with every change
};

/** Replaces whatever was at the mapping's addresses. */
void address_space_map(struct address_space *space, struct code_files *files,
                       const struct raw_mapping *mapping, const struct mapping_owner *owner,
                       uint64_t time_ns);

enum address_space_load {
    LOAD_REPLACING,
    LOAD_GAPS_ONLY, // /proc is newer than the event in hand, so keep what events have told
};

/** Adds the mappings that a running process has now. False if they cannot be read. */
bool address_space_load(struct address_space *space, struct code_files *files, pid_t pid,
                        enum address_space_load mode, uint64_t time_ns);

/** NULL if no code is mapped there. Valid until the space changes. */
const struct mapping *address_space_find(const struct address_space *space, uint64_t address);

/** The space as the unwinder needs it. `cache` may be NULL. */
struct unwind_space address_space_for_unwinding(struct address_space *space,
                                                struct unwind_cache *cache);

void address_space_copy(struct address_space *to, const struct address_space *from);

/** Leaves the space empty, and fit for further use. */
void address_space_deinit(struct address_space *space);
