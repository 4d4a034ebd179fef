#include "base/file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "base/invoker.h"
#include "base/memory.h"
#include "base/text.h"

#define READ_SIZE (16 * KIB)
#define FEW_DESCRIPTORS 16

static struct error *require_regular(const struct stat *status, const char *path)
{
    if (S_ISREG(status->st_mode))
        return NULL;
    return error_new(ERROR_UNSUPPORTED, "%s is not a regular file", path);
}

struct error *file_open_regular(const char *path, int *fd)
{
    // Opening a device can have effects, so look first; the path may change, so look again after.
    struct stat status;
    if (stat(path, &status) != 0)
        return error_errno(errno, "cannot open %s", path);
    TRY(require_regular(&status, path));
    CLEANUP(close_p) int opened = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (opened < 0 || fstat(opened, &status) != 0)
        return error_errno(errno, "cannot open %s", path);
    TRY(require_regular(&status, path));
    *fd = take_fd(&opened);
    return NULL;
}

struct error *fd_require_stored(int fd, const char *path)
{
    struct statfs status;
    if (fstatfs(fd, &status) != 0)
        return error_errno(errno, "cannot open %s", path);
    if (status.f_type == PROC_SUPER_MAGIC || status.f_type == SYSFS_MAGIC ||
        status.f_type == DEBUGFS_MAGIC || status.f_type == TRACEFS_MAGIC)
        return error_new(ERROR_UNSUPPORTED, "%s is not a regular file", path);
    return NULL;
}

struct error *file_open_untrusted(const char *path, int *fd)
{
    CLEANUP(invoker_leave) struct invoker_scope scope = invoker_enter();
    CLEANUP(close_p) int opened = -1;
    TRY(file_open_regular(path, &opened));
    TRY(fd_require_stored(opened, path));
    *fd = take_fd(&opened);
    return NULL;
}

char *fd_path(int fd)
{
    return xasprintf("/proc/self/fd/%d", fd);
}

struct error *fd_read_all(int fd, size_t limit, struct buffer *out)
{
    for (size_t total = 0; total <= limit;) {
        size_t room = MAX(READ_SIZE, total / 4);
        ssize_t size = read(fd, buffer_reserve(out, room), room);
        if (size == 0)
            return NULL;
        if (size < 0 && errno != EINTR)
            return error_errno(errno, "cannot read");
        out->size += (size_t)MAX(size, 0);
        total += (size_t)MAX(size, 0);
    }
    return error_new(ERROR_LIMIT, "larger than the limit of %s", format_size(limit).text);
}

struct error *file_read(const char *path, size_t limit, struct buffer *out)
{
    CLEANUP(close_p) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return error_errno(errno, "cannot open %s", path);
    return error_wrap(fd_read_all(fd, limit, out), "%s", path);
}

struct error *fd_write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return error_errno(errno, "cannot write");
        done += (size_t)MAX(written, 0);
    }
    return NULL;
}

struct error *suspect_file_limit(struct error *err)
{
    struct rlimit limit;
    if (!err || (err->kind != ERROR_UNSUPPORTED && err->kind != ERROR_NOT_FOUND) ||
        getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= FEW_DESCRIPTORS)
        return err;
    err->kind = ERROR_LIMIT;
    return error_hint(error_wrap(err, "perhaps for want of open files (only %u are allowed)",
                                 (unsigned)limit.rlim_cur),
                      "raise the limit with ulimit -n");
}
