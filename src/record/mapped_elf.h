/*
 * Reaching the very file that a process has mapped, though it be in another mount namespace,
 * deleted or replaced. A file is accepted only if its build ID or inode is the mapping's.
 */
#pragma once

#include "binary/elf_file.h"
#include "capture/event.h"

/** Whose view of the file system to use. */
struct mapping_owner {
    pid_t pid;
    pid_t tid;    // any thread that is alive
    pid_t parent; // tried too, for a process that has ended; or 0
};

/** The build ID of a mapping in hexadecimal, "" if it has none. */
struct build_id_text {
    char text[2 * RAW_BUILD_ID_MAX + 1];
};

struct build_id_text mapping_build_id(const struct raw_mapping *mapping);

/** `path` is the mapping's, without " (deleted)". The error says why no way led to the file. */
MUST_USE struct error *mapped_elf_open(const struct raw_mapping *mapping, const char *path,
                                       const struct mapping_owner *owner, struct elf_file **out);

/** This kernel's vDSO for 64-bit processes, or NULL. */
struct elf_file *mapped_elf_own_vdso(void);

/** The owner's root folder if that is not ours, for the caller to close; else -1. */
int mapping_owner_open_root(const struct mapping_owner *owner);
