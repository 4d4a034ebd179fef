/* Whether a library can be preloaded into a program, told from the headers of its file. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/** All false for a script, and for a file that cannot be read. */
struct program_kind {
    bool is_static;
    bool is_go;
    bool is_foreign;    // for another architecture, or 32-bit
    bool is_privileged; // it changes user or group, so the loader ignores LD_PRELOAD
};

/** `uid` and `gid` are those that will run it. */
struct program_kind program_kind_of(const char *path, uid_t uid, gid_t gid);
