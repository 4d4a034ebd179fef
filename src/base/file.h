/** Reading and writing files. Every descriptor opened here closes on exec. */
#pragma once

#include <errno.h>
#include <stdio.h>
#include <sys/types.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/error.h"

/** For CLEANUP() on a descriptor; a negative one is left alone. Keeps errno. */
static inline void close_p(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

DEFINE_CLEANUP(fclose, FILE *)

/** Moves ownership out of a guarded descriptor. */
static inline int take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

/** Opens a regular file to read. A FIFO or a device is refused without being opened. */
MUST_USE struct error *file_open_regular(const char *path, int *fd);

/** Refuses a file that the kernel makes up, as in /proc: what it says depends on who reads it. */
MUST_USE struct error *fd_require_stored(int fd, const char *path);

/** Both of those, with the invoking user's rights: for paths that a target or a profile names. */
MUST_USE struct error *file_open_untrusted(const char *path, int *fd);

/** A path that leads to what `fd` is open on, if /proc is mounted. The caller frees it. */
char *fd_path(int fd);

/** Appends all that is left of `fd`; more than `limit` bytes is an ERROR_LIMIT. */
MUST_USE struct error *fd_read_all(int fd, size_t limit, struct buffer *out);

/** Appends a whole file whose path we chose or the user typed, such as one in /proc. */
MUST_USE struct error *file_read(const char *path, size_t limit, struct buffer *out);

MUST_USE struct error *fd_write_all(int fd, const void *bytes, size_t size);

/**
 * With very few descriptors any step may fail, and take that for something else. If the limit is so
 * low, this says so in an error that gives no cause from the system. NULL stays NULL.
 */
MUST_USE struct error *suspect_file_limit(struct error *err);
