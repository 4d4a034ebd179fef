/** Where to look for debug files, as every command that names addresses is told. */
#pragma once

#include "binary/debug_search.h"
#include "cli/command.h"

/** Rows for a command's table of options. */
// clang-format off
#define DEBUG_FILE_OPTIONS \
    {"debug-dir", 0, "DIR", "Look for debug files here too; may repeat"}, \
    {"no-download", 0, NULL, "Do not ask the servers in $DEBUGINFOD_URLS for debug files"}
// clang-format on

struct debug_files {
    struct debug_options options; // shows the progress of downloads
    string_vec directories;
};

/** Refuses a --debug-dir that is no folder. `files` starts zeroed, and borrows from `args`. */
MUST_USE struct error *debug_files_init(struct debug_files *files, const struct args *args);
void debug_files_deinit(struct debug_files *files);
