#include "base/guarded_path.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

enum {
    MAX_LINKS = 40
};

struct walk {
    const char *given; // for messages
    uid_t writer;
    bool makes_folders;
    struct guarded_path *place;
};

static struct error *cannot_write(const struct walk *walk, int code)
{
    return error_errno(code, "cannot write %s", walk->given);
}

/** The path that remains once the link at the walk's place is replaced by what it points to. */
static struct error *splice_link(const struct walk *walk, const char *rest, char **path)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(walk->place->folder, walk->place->name, target, sizeof(target));
    if (length < 0)
        return cannot_write(walk, errno);
    char *spliced = xasprintf("%.*s%s", (int)length, target, rest);
    free(*path);
    *path = spliced;
    return NULL;
}

static struct error *enter_folder(const struct walk *walk, const char *name, int flags)
{
    int *folder = &walk->place->folder;
    flags |= O_PATH | O_DIRECTORY | O_CLOEXEC;
    int entered = openat(*folder, name, flags);
    if (entered < 0 && errno == ENOENT && walk->makes_folders &&
        (mkdirat(*folder, name, S_IRWXU) == 0 || errno == EEXIST))
        entered = openat(*folder, name, flags);
    if (entered < 0)
        return cannot_write(walk, errno);
    close_p(folder);
    *folder = entered;
    return NULL;
}

/** A link such as /proc/PID/root does not lead where its text says. */
static bool is_in_proc(int folder)
{
    struct statfs status;
    return fstatfs(folder, &status) == 0 && status.f_type == PROC_SUPER_MAGIC;
}

/** Looks at what has the name of the walk's place, if anything. */
static struct error *examine(const struct walk *walk, bool *is_link)
{
    struct guarded_path *place = walk->place;
    struct stat status = {0};
    fstatat(place->folder, place->name, &status, AT_SYMLINK_NOFOLLOW);
    *is_link = S_ISLNK(status.st_mode);
    if (status.st_uid == 0 || status.st_uid == walk->writer)
        return NULL;
    place->stranger = place->stranger ?: status.st_uid;
    if (!*is_link && !S_ISFIFO(status.st_mode))
        return NULL;
    return error_new(ERROR_USAGE, "cannot write %s: %s is another user's %s", walk->given,
                     place->name, *is_link ? "symbolic link" : "FIFO");
}

static struct error *follow(const struct walk *walk, const char *whole_path)
{
    struct guarded_path *place = walk->place;
    *place = (struct guarded_path){.folder = AT_FDCWD};
    if (!*walk->given)
        return error_new(ERROR_USAGE, "the output's name is empty");
    CLEANUP(free_p) char *path = xstrdup(whole_path);
    const char *rest = path;
    for (int links = 0; links < MAX_LINKS;) {
        if (rest == path && *rest == '/')
            TRY(enter_folder(walk, "/", O_NOFOLLOW));
        rest += strspn(rest, "/");
        free(place->name);
        place->name = xstrndup(rest, strcspn(rest, "/"));
        rest += strlen(place->name);
        bool is_link;
        TRY(examine(walk, &is_link));
        if (!is_link && !*rest)
            return *place->name ? NULL : cannot_write(walk, EISDIR);
        if (!is_link || (*rest && is_in_proc(place->folder))) {
            TRY(enter_folder(walk, place->name, is_link ? 0 : O_NOFOLLOW));
            continue;
        }
        TRY(splice_link(walk, rest, &path));
        rest = path;
        links++;
    }
    return cannot_write(walk, ELOOP);
}

struct error *guarded_path_resolve(const char *path, uid_t writer, struct guarded_path *out)
{
    return follow(&(struct walk){.given = path, .writer = writer, .place = out}, path);
}

void guarded_path_deinit(struct guarded_path *place)
{
    close_p(&place->folder);
    free(TAKE(place->name));
}

struct error *guarded_folder_open(const char *path, int *fd)
{
    CLEANUP(guarded_path_deinit) struct guarded_path place = {.folder = AT_FDCWD};
    struct walk walk = {.given = path, .writer = geteuid(), .makes_folders = true, .place = &place};
    CLEANUP(free_p) char *inside = xasprintf("%s/.", path);
    TRY(follow(&walk, inside));
    *fd = openat(place.folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return *fd < 0 ? cannot_write(&walk, errno) : NULL;
}
