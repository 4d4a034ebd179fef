#include "capture/runtime/preload.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/memory.h"
#include "capture/environment.h"
#include "capture/runtime/install_paths.h"

#define MAX_LIBRARY_BYTES (64 * MIB)

static const char *const library_names[] = {"libsonde.so.1", "libsonde.so"};

static char *find_library_in(const char *folder, const char *subfolder)
{
    for (size_t i = 0; i < ARRAY_SIZE(library_names); i++) {
        CLEANUP(free_p) char *path = xasprintf("%s/%s/%s", folder, subfolder, library_names[i]);
        char *found = realpath(path, NULL);
        if (found)
            return found;
    }
    return NULL;
}

static struct error *find_library(char **path)
{
    CLEANUP(free_p) char *folder = realpath("/proc/self/exe", NULL);
    if (!folder)
        return error_errno(errno, "cannot find libsonde.so without /proc/self/exe");
    *strrchr(folder, '/') = '\0';
    *path = find_library_in(folder, ".");
    if (!*path)
        *path = find_library_in(folder, LIBRARY_FOLDER_FROM_PROGRAM);
    if (*path)
        return NULL;
    return error_hint(error_new(ERROR_NOT_FOUND, "libsonde.so is neither in %s nor in %s/%s",
                                folder, folder, LIBRARY_FOLDER_FROM_PROGRAM),
                      "copy it beside the sonde executable, or install both with `meson install`");
}

static bool anyone_can_read(const char *absolute_path)
{
    CLEANUP(free_p) char *path = xstrdup(absolute_path);
    for (mode_t needed = S_IROTH; *path; needed = S_IXOTH) {
        struct stat file;
        if (stat(path, &file) != 0 || !(file.st_mode & needed))
            return false;
        *strrchr(path, '/') = '\0';
    }
    return true;
}

/** LD_PRELOAD has no way to quote its separators. */
static bool command_can_load(const char *path, const struct capture_options *options)
{
    return !strpbrk(path, " :$") && (options->command_uid == geteuid() || anyone_can_read(path));
}

static struct error *copy_library(struct preload *preload, const char *path)
{
    const mode_t open_to_all = 0755;
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    TRY(file_read(path, MAX_LIBRARY_BYTES, &bytes));
    char folder[] = "/tmp/sonde-XXXXXX";
    if (!mkdtemp(folder))
        return error_errno(errno, "cannot make a folder in /tmp");
    preload->folder = xstrdup(folder);
    preload->copy = xasprintf("%s/%s", folder, library_names[0]);
    CLEANUP(close_p) int fd = open(preload->copy, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0);
    if (fd < 0 || fchmod(fd, open_to_all) != 0 || chmod(folder, open_to_all) != 0)
        return error_errno(errno, "cannot write %s", preload->copy);
    return fd_write_all(fd, bytes.data, bytes.size);
}

static void prepend_to_list(struct environment *environment, const char *name, const char *item)
{
    const char *others = environment_get(environment, name);
    CLEANUP(free_p) char *list = others && *others ? xasprintf("%s:%s", item, others) : NULL;
    environment_set(environment, name, list ? list : item);
}

struct error *preload_init(struct preload *preload, const struct capture_options *options)
{
    CLEANUP(free_p) char *path = NULL;
    TRY(find_library(&path));
    if (!command_can_load(path, options))
        TRY(error_wrap(copy_library(preload, path), "copying %s for the command", path));
    prepend_to_list(options->environment, "LD_PRELOAD", preload->copy ? preload->copy : path);
    // AddressSanitizer would end a program in which it is not the first library.
    prepend_to_list(options->environment, "ASAN_OPTIONS", "verify_asan_link_order=0");
    return NULL;
}

void preload_deinit(struct preload *preload)
{
    if (preload->folder) {
        unlink(preload->copy);
        rmdir(preload->folder);
    }
    free(preload->copy);
    free(preload->folder);
    *preload = (struct preload){0};
}
