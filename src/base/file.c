#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/invoker.h"
#include "base/memory.h"
#include "base/text.h"

#define READ_SIZE (16 * KIB)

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

struct error *file_open_untrusted(const char *path, int *fd)
{
    CLEANUP(invoker_leave) struct invoker_scope scope = invoker_enter();
    return file_open_regular(path, fd);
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
