/**
 * Finding the place to write at. The path is walked by hand, and a symbolic link is followed only
 * if it belongs to root or to the writer, so another user cannot redirect the writing. Nor can they
 * receive it, or hold it up, with a FIFO.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/** A name, which need not exist yet. It was no link when it was looked at. */
struct guarded_path {
    int folder; // held open, so that the path cannot be redirected later; or AT_FDCWD
    char *name; // within `folder`
    // Who owns the first thing on the way that is neither root's nor the writer's; else 0.
    uid_t stranger;
};

/** `*out` needs guarded_path_deinit() even after a failure. */
MUST_USE struct error *guarded_path_resolve(const char *path, uid_t writer,
                                            struct guarded_path *out);
void guarded_path_deinit(struct guarded_path *place);

/** Opens a folder for our own files. What is missing of its path is created, for us alone. */
MUST_USE struct error *guarded_folder_open(const char *path, int *fd);
