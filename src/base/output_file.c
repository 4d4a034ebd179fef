#include "base/output_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/invoker.h"
#include "base/memory.h"
#include "base/text.h"

enum {
    MAX_LINKS = 40,
    NEW_FILE_MODE = 0666
};

struct output_file {
    char *path;      // as the user gave it
    int folder;      // held open, so that the path cannot be redirected later
    char *name;      // within `folder`
    char *temporary; // within `folder`; NULL once named, or when writing directly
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

static bool is_trusted_link(const struct output_file *file, const struct stat *link)
{
    return link->st_uid == 0 || (!file->as_root && link->st_uid == invoker_get().uid);
}

/** The path that remains once the link `name` is replaced by what it points to. */
static struct error *splice_link(struct output_file *file, const char *rest, char **path)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(file->folder, file->name, target, sizeof(target));
    if (length < 0)
        return cannot_write(file, errno);
    char *spliced = xasprintf("%.*s%s", (int)length, target, rest);
    free(*path);
    *path = spliced;
    return NULL;
}

static struct error *enter_folder(struct output_file *file, const char *name)
{
    int entered = openat(file->folder, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (entered < 0)
        return cannot_write(file, errno);
    close_p(&file->folder);
    file->folder = entered;
    return NULL;
}

/** Sets `folder` and `name`, walking the path by hand to see who owns each link. */
static struct error *resolve(struct output_file *file)
{
    CLEANUP(free_p) char *path = xstrdup(file->path);
    const char *rest = path;
    for (int links = 0; links < MAX_LINKS;) {
        if (rest == path && *rest == '/')
            TRY(enter_folder(file, "/"));
        rest += strspn(rest, "/");
        free(file->name);
        file->name = xstrndup(rest, strcspn(rest, "/"));
        rest += strlen(file->name);
        struct stat status;
        if (fstatat(file->folder, file->name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISLNK(status.st_mode)) {
            if (!*rest)
                return *file->name ? NULL : cannot_write(file, EISDIR);
            TRY(enter_folder(file, file->name));
            continue;
        }
        if (!is_trusted_link(file, &status))
            return error_new(ERROR_USAGE, "cannot write %s: %s is another user's symbolic link",
                             file->path, file->name);
        TRY(splice_link(file, rest, &path));
        rest = path;
        links++;
    }
    return cannot_write(file, ELOOP);
}

static int open_descriptor(struct output_file *file)
{
    struct stat old;
    bool exists = fstatat(file->folder, file->name, &old, 0) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return openat(file->folder, file->name, O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NOFOLLOW);
    char *name = xasprintf(".sonde-%d-%" PRIx64 ".tmp", getpid(), monotonic_ns());
    int fd = openat(file->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                    exists ? old.st_mode & NEW_FILE_MODE : NEW_FILE_MODE);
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
    *file = (struct output_file){.path = xstrdup(path), .folder = AT_FDCWD, .as_root = as_root};
    if (!*path)
        return error_new(ERROR_USAGE, "the output's name is empty");
    CLEANUP(invoker_leave) struct invoker_scope scope = enter_rights(file);
    int inherited = inherited_descriptor(path);
    if (inherited < 0)
        TRY(resolve(file));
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
    if (renameat(file->folder, file->temporary, file->folder, file->name) != 0)
        return cannot_write(file, errno);
    free(TAKE(file->temporary));
    return NULL;
}

struct error *output_file_publish(struct output_file *file)
{
    if (!file->temporary)
        return output_file_commit(file);
    CLEANUP(invoker_leave) struct invoker_scope scope = enter_rights(file);
    CLEANUP(free_p) char *old_name = xasprintf("%s.old", file->name);
    if (renameat(file->folder, file->name, file->folder, old_name) != 0 && errno != ENOENT)
        return error_errno(errno, "cannot move %s to %s.old", file->path, file->path);
    return output_file_commit(file);
}

void output_file_destroy(struct output_file *file)
{
    if (!file)
        return;
    if (file->stream)
        fclose(file->stream);
    if (file->temporary) {
        CLEANUP(invoker_leave) struct invoker_scope scope = enter_rights(file);
        unlinkat(file->folder, file->temporary, 0);
    }
    close_p(&file->folder);
    free(file->temporary);
    free(file->name);
    free(file->path);
    free(file);
}
