/*
 * Finds the files that hold a binary's debug information. A candidate must match by build ID or by
 * the debug link's checksum, and is opened with the rights of the user who invoked Sonde.
 */
#pragma once

#include "binary/elf_file.h"

enum download_stage {
    DOWNLOAD_RUNNING,
    DOWNLOAD_BECAME_SLOW, // told once in a run, when the wait grows long enough to need explaining
    DOWNLOAD_ENDED,
};

struct download_progress {
    enum download_stage stage;
    const char *module;
    uint64_t done_bytes;
    uint64_t total_bytes; // 0 if unknown
};

/** Zero is a valid value. All is borrowed for as long as its user lives. */
struct debug_options {
    const char *const *directories; // --debug-dir, searched before /usr/lib/debug
    size_t directory_count;
    bool no_download; // ignore $DEBUGINFOD_URLS
    bool no_lines;    // name from symbol tables alone, which takes the least time and memory
    bool no_cache;    // neither read nor write the on-disk cache of names
    void (*on_download)(const struct download_progress *progress); // optional
};

#define NO_TARGET_ROOT (-1)

/** Where to look, for one binary. */
struct debug_search {
    struct debug_options options;
    int root_fd; // the target's root directory if it is not ours, else NO_TARGET_ROOT; borrowed
};

/** The separate debug file of `elf`, by build ID, debug link or debuginfod; NULL if none. */
struct elf_file *debug_search_debug_file(const struct debug_search *search, struct elf_file *elf);

/**
 * The file with `build_id` that was at `path`: there, in a debug directory or from debuginfod. It
 * may be a debug file. With a NULL `path`, only the build ID is used. NULL if none is found.
 */
struct elf_file *debug_search_binary(const struct debug_search *search, const char *path,
                                     const char *build_id);

bool debug_file_has_supplement(const struct elf_file *debug);
/** The dwz file that `debug` names in .gnu_debugaltlink or .debug_sup; NULL if none is found. */
struct elf_file *debug_search_supplement(const struct debug_search *search, struct elf_file *debug);

/** The ELF file at `path` in the target's file tree or else in ours; NULL if there is none. */
struct elf_file *debug_search_open(const struct debug_search *search, const char *path);

/** The ELF file called `name` beside `binary` or in a debug directory; NULL if there is none. */
struct elf_file *debug_search_companion(const struct debug_search *search, const char *binary,
                                        const char *name);

/**
 * Opens a regular file of the target whose root is `root_fd`, with the invoking user's rights.
 * Symbolic links lead where they would for the target. `flags` is 0 or O_NOFOLLOW.
 */
MUST_USE struct error *open_under_root(int root_fd, const char *path, int flags, int *fd);
