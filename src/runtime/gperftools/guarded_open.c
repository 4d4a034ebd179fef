#include "runtime/gperftools/guarded_open.h"

#include "runtime/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

enum {
    MAX_LINKS = 40,
    TO_ENTER = O_PATH | O_DIRECTORY | O_CLOEXEC,
    TO_WRITE = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC,
};

// Too large for a signal's stack. The path lies at the end, so a link's text fits before its rest.
static char room[2 * PATH_MAX];
static char name[PATH_MAX];

/** Moves `*fd` from a folder to what `name` is in it. */
static void step(long *fd, int flags)
{
    long next = SYSTEM_CALL(SYS_openat, *fd, name, flags, DEFFILEMODE);
    SYSTEM_CALL(SYS_close, *fd);
    *fd = next;
}

static long give_up(long fd, int error)
{
    SYSTEM_CALL(SYS_close, fd);
    return -error;
}

/** A link such as /proc/self/fd/1 does not lead where its text says. */
static bool is_in_proc(long folder)
{
    struct statfs status = {0};
    SYSTEM_CALL(SYS_fstatfs, folder, &status);
    return status.f_type == PROC_SUPER_MAGIC;
}

/** Puts the text of the link `name` before `*rest`. */
static bool splice_link(long folder, char **rest)
{
    long space = *rest - room;
    long length = SYSTEM_CALL(SYS_readlinkat, folder, name, room, space);
    if (length <= 0 || length == space)
        return false;
    *rest = memmove(*rest - length, room, (size_t)length);
    return true;
}

long guarded_open(const char *path)
{
    size_t size = strlen(path) + 1;
    char *rest = memcpy(room + sizeof(room) - size, path, size);
    long fd = AT_FDCWD;
    for (int links = 0;;) {
        // A leading slash is a name of its own, which leads to the root from any folder.
        size_t length = *rest == '/' ? 1 : strcspn(rest, "/");
        memcpy(name, rest, length);
        name[length] = '\0';
        rest += length;

        struct stat status = {0};
        SYSTEM_CALL(SYS_newfstatat, fd, name, &status, AT_SYMLINK_NOFOLLOW);
        bool is_link = S_ISLNK(status.st_mode);
        if ((is_link || S_ISFIFO(status.st_mode)) && status.st_uid != 0 &&
            status.st_uid != (uid_t)SYSTEM_CALL(SYS_geteuid, 0))
            return give_up(fd, EPERM);
        if (is_link && !is_in_proc(fd)) {
            if (++links > MAX_LINKS || !splice_link(fd, &rest))
                return give_up(fd, ELOOP);
            continue;
        }
        rest += strspn(rest, "/");
        step(&fd, (*rest ? TO_ENTER : TO_WRITE) | (is_link ? 0 : O_NOFOLLOW));
        if (fd < 0 || !*rest)
            return fd;
    }
}
