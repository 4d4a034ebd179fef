#include "base/output_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/guarded_path.h"
#include "base/invoker.h"
#include "base/memory.h"
#include "base/text.h"

enum {
    NEW_FILE_MODE = 0666
};

struct output_file {
    char *path; // as the user gave it
    struct guarded_path place;
    char *temporary;  // within the place's folder; NULL once named, or when writing directly
    bool is_unlinked; // the file does not have even that name yet
    FILE *stream;
    bool as_root; // under sudo, in a place that the invoking user cannot write
};

static struct error *cannot_write(const struct output_file *file, int code)
{
    return error_errno(code, "cannot write %s", file->path);
}

static struct invoker_scope enter_rights(const struct output_file *file)
{
    return file->as_root ? (struct invoker_scope){0} : invoker_enter();
}

/** A file without a name leaves nothing behind if Sonde is killed. -1 where that cannot be had. */
static int open_unlinked(int folder, mode_t mode)
{
    CLEANUP(close_p) int fd = openat(folder, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
    CLEANUP(free_p) char *path = fd_path(fd);
    struct stat status;
    return stat(path, &status) == 0 ? take_fd(&fd) : -1;
}

static int open_descriptor(struct output_file *file)
{
    struct stat old;
    bool exists = fstatat(file->place.folder, file->place.name, &old, 0) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return openat(file->place.folder, file->place.name,
                      O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NOFOLLOW);
    char *name = xasprintf(".sonde-%d-%" PRIx64 ".tmp", getpid(), monotonic_ns());
    mode_t mode = exists ? old.st_mode & NEW_FILE_MODE : NEW_FILE_MODE;
    int fd = open_unlinked(file->place.folder, mode);
    file->is_unlinked = fd >= 0;
    if (!file->is_unlinked)
        fd = openat(file->place.folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd >= 0)
        file->temporary = name;
    else
        free(name);
    return fd;
}

/** The descriptor of ours that a path such as /dev/stdout stands for, or -1. */
static int inherited_descriptor(const char *path)
{
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    uint64_t number;
    for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
        if (text_starts_with(path, folders[i]) && parse_u64(path + strlen(folders[i]), &number))
            return (int)MIN(number, INT_MAX);
    if (text_equal(path, "/dev/stdout"))
        return STDOUT_FILENO;
    return text_equal(path, "/dev/stderr") ? STDERR_FILENO : -1;
}

static struct error *create(const char *path, bool as_root, struct output_file **out)
{
    CLEANUP(output_file_destroy_p) struct output_file *file = xmalloc(sizeof(*file));
    *file = (struct output_file){.path = xstrdup(path), .place.folder = -1, .as_root = as_root};
    CLEANUP(invoker_leave) struct invoker_scope scope = enter_rights(file);
    int inherited = inherited_descriptor(path);
    if (inherited < 0)
        TRY(guarded_path_resolve(path, as_root ? 0 : invoker_get().uid, &file->place));
    CLEANUP(close_p)
    int fd = inherited < 0 ? open_descriptor(file) : fcntl(inherited, F_DUPFD_CLOEXEC, 0);
    file->stream = fd < 0 ? NULL : fdopen(fd, "w");
    if (!file->stream)
        return cannot_write(file, errno);
    take_fd(&fd);
    *out = TAKE(file);
    return NULL;
}

struct error *output_file_create(const char *path, struct output_file **out)
{
    struct error *err = create(path, false, out);
    if (!err || err->system_errno != EACCES || !invoker_get().through_sudo)
        return err;
    // The shell of `sudo -i` works in root's folders, and still has SUDO_UID set.
    error_destroy(err);
    return create(path, true, out);
}

FILE *output_file_stream(struct output_file *file)
{
    return file->stream;
}

struct error *output_file_commit(struct output_file *file)
{
    if (fflush(file->stream) != 0 || ferror(file->stream))
        return cannot_write(file, errno ? errno : EIO);
    if (!file->temporary)
        return NULL;
    CLEANUP(invoker_leave) struct invoker_scope scope = enter_rights(file);
    // A link cannot replace an older file, so it takes two steps.
    CLEANUP(free_p) char *path = fd_path(fileno(file->stream));
    if (file->is_unlinked &&
        linkat(AT_FDCWD, path, file->place.folder, file->temporary, AT_SYMLINK_FOLLOW) != 0)
        return cannot_write(file, errno);
    file->is_unlinked = false;
    if (renameat(file->place.folder, file->temporary, file->place.folder, file->place.name) != 0)
        return cannot_write(file, errno);
    free(TAKE(file->temporary));
    return NULL;
}

struct error *output_file_publish(struct output_file *file)
{
    if (!file->temporary)
        return output_file_commit(file);
    CLEANUP(invoker_leave) struct invoker_scope scope = enter_rights(file);
    CLEANUP(free_p) char *old_name = xasprintf("%s.old", file->place.name);
    if (renameat(file->place.folder, file->place.name, file->place.folder, old_name) != 0 &&
        errno != ENOENT)
        return error_errno(errno, "cannot move %s to %s.old", file->path, file->path);
    return output_file_commit(file);
}

void output_file_destroy(struct output_file *file)
{
    if (!file)
        return;
    if (file->stream)
        fclose(file->stream);
    if (file->temporary && !file->is_unlinked) {
        CLEANUP(invoker_leave) struct invoker_scope scope = enter_rights(file);
        unlinkat(file->place.folder, file->temporary, 0);
    }
    guarded_path_deinit(&file->place);
    free(file->temporary);
    free(file->path);
    free(file);
}
