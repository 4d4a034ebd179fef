/*
 * Downloads by build ID from the servers in $DEBUGINFOD_URLS; does nothing if that is unset. When
 * the servers let a request time out, they are left alone for a while, so the wait is paid once.
 */
#pragma once

#include "binary/debug_search.h"

#define DEBUGINFOD_TIMEOUT_WARNING                                                 \
    "The download from debuginfod timed out, so some names may be missing. Raise " \
    "DEBUGINFOD_TIMEOUT, or run `sonde symbolize` later."

enum download_kind {
    DOWNLOAD_DEBUG_FILE,
    DOWNLOAD_EXECUTABLE,
};

/** NULL if it cannot be had. `module` names it in progress reports. */
struct elf_file *debuginfod_download(const struct debug_options *options, enum download_kind kind,
                                     const char *build_id, const char *module);

/** Whether downloads are suspended because a server did not answer. */
bool debuginfod_gave_up(void);
