#include "binary/debuginfod.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/guarded_path.h"
#include "base/invoker.h"
#include "base/memory.h"
#include "base/text.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <stdatomic.h>
#include <sys/stat.h>

#define DEFAULT_TIMEOUT_SECONDS 10
#define NOBODY 65534
#define SLOW_AFTER_NS NS_PER_SECOND
#define RETRY_AFTER_NS (600 * NS_PER_SECOND)

// Linking the library would load libcurl, and slow every start of Sonde by milliseconds.
struct library {
    __typeof__(debuginfod_begin) *begin;
    __typeof__(debuginfod_end) *end;
    __typeof__(debuginfod_find_debuginfo) *find_debuginfo;
    __typeof__(debuginfod_find_executable) *find_executable;
    __typeof__(debuginfod_set_progressfn) *set_progressfn;
    __typeof__(debuginfod_get_url) *get_url;
};

struct download {
    const struct debug_options *options;
    const char *module;
    struct library library;
    uint64_t bytes_done;
    uint64_t total_bytes;
    uint64_t start_ns;
    uint64_t last_progress_ns;
};

// The servers are named by the environment, so what is known of them holds for the whole process.
static _Atomic uint64_t suspended_until_ns;
static atomic_bool was_slow;
// The library's callback has no argument of ours.
static _Thread_local struct download *current_download;

static bool load_library(struct library *library)
{
    void *handle = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_NODELETE);
    if (!handle)
        return false;
    *library = (struct library){
        .begin = dlsym(handle, "debuginfod_begin"),
        .end = dlsym(handle, "debuginfod_end"),
        .find_debuginfo = dlsym(handle, "debuginfod_find_debuginfo"),
        .find_executable = dlsym(handle, "debuginfod_find_executable"),
        .set_progressfn = dlsym(handle, "debuginfod_set_progressfn"),
        .get_url = dlsym(handle, "debuginfod_get_url"),
    };
    return library->begin && library->end && library->find_debuginfo && library->find_executable &&
           library->set_progressfn && library->get_url;
}

static uint64_t timeout_ns(void)
{
    const char *text = getenv(DEBUGINFOD_TIMEOUT_ENV_VAR);
    uint64_t seconds = 0;
    if (!text || !parse_u64(text, &seconds) || seconds == 0 || seconds > UINT32_MAX)
        seconds = DEFAULT_TIMEOUT_SECONDS;
    return seconds * NS_PER_SECOND;
}

static bool has_stalled(const struct download *download)
{
    return monotonic_ns() - download->last_progress_ns >= timeout_ns();
}

static void suspend_downloads(void)
{
    suspended_until_ns = monotonic_ns() + RETRY_AFTER_NS;
}

static void tell(const struct download *download, enum download_stage stage)
{
    if (download->options->on_download)
        download->options->on_download(&(struct download_progress){
            stage, download->module, download->bytes_done, download->total_bytes});
}

/** Returns nonzero to cancel. */
static int on_progress(debuginfod_client *client, long done, long total)
{
    struct download *download = current_download;
    // Until a server answers, `done` only counts the library's own turns.
    bool answered = download->library.get_url(client);
    if (answered && done > 0 && (uint64_t)done != download->bytes_done) {
        download->bytes_done = (uint64_t)done;
        download->last_progress_ns = monotonic_ns();
    }
    download->total_bytes = answered && total > 0 ? (uint64_t)total : 0;
    if (monotonic_ns() - download->start_ns >= SLOW_AFTER_NS && !atomic_exchange(&was_slow, true))
        tell(download, DOWNLOAD_BECAME_SLOW);
    tell(download, DOWNLOAD_RUNNING);
    if (has_stalled(download))
        suspend_downloads();
    return debuginfod_gave_up();
}

/** Where the library keeps its downloads, as debuginfod-client-config(7) has it. */
static char *cache_path(void)
{
    if (env_setting(DEBUGINFOD_CACHE_PATH_ENV_VAR))
        return xstrdup(env_setting(DEBUGINFOD_CACHE_PATH_ENV_VAR));
    const char *home = env_setting("HOME") ?: "";
    CLEANUP(free_p) char *older = xasprintf("%s/.debuginfod_client_cache", home);
    if (access(older, F_OK) == 0)
        return TAKE(older);
    return env_setting("XDG_CACHE_HOME")
               ? xasprintf("%s/debuginfod_client", env_setting("XDG_CACHE_HOME"))
               : xasprintf("%s/.cache/debuginfod_client", home);
}

/** The library follows any link. So where others have a say in its cache, root acts as they. */
static struct invoker_scope act_as_owner_of_cache(void)
{
    if (geteuid() != 0)
        return (struct invoker_scope){0};
    CLEANUP(free_p) char *path = cache_path();
    CLEANUP(free_p) char *every_folder = xasprintf("%s%s/.", *path == '/' ? "" : "./", path);
    CLEANUP(guarded_path_deinit) struct guarded_path place;
    error_destroy(guarded_path_resolve(every_folder, 0, &place));
    if (place.stranger && place.stranger == invoker_get().uid)
        return invoker_enter();
    if (place.stranger)
        return invoker_enter_as((struct invoker){place.stranger, NOBODY});
    CLEANUP(close_p) int folder = -1;
    error_destroy(guarded_folder_open(path, &folder));
    struct stat status;
    bool is_private = fstat(folder, &status) == 0 && !status.st_uid && !(status.st_mode & S_IWOTH);
    return is_private ? (struct invoker_scope){0}
                      : invoker_enter_as((struct invoker){NOBODY, NOBODY});
}

static int fetch(struct download *download, enum download_kind kind, const char *build_id,
                 char **path_out)
{
    CLEANUP(invoker_leave) struct invoker_scope scope = act_as_owner_of_cache();
    const struct library *library = &download->library;
    debuginfod_client *client = library->begin();
    if (!client)
        return -1;
    current_download = download;
    library->set_progressfn(client, on_progress);
    int fd = (kind == DOWNLOAD_DEBUG_FILE ? library->find_debuginfo : library->find_executable)(
        client, (const unsigned char *)build_id, 0, path_out);
    library->end(client);
    current_download = NULL;
    tell(download, DOWNLOAD_ENDED);
    if (fd < 0 && has_stalled(download))
        suspend_downloads();
    return fd;
}

struct elf_file *debuginfod_download(const struct debug_options *options, enum download_kind kind,
                                     const char *build_id, const char *module)
{
    if (!env_setting(DEBUGINFOD_URLS_ENV_VAR) || options->no_download || debuginfod_gave_up())
        return NULL;
    struct download download = {options, module};
    if (!load_library(&download.library))
        return NULL;
    download.start_ns = download.last_progress_ns = monotonic_ns();
    CLEANUP(free_p) char *path = NULL;
    CLEANUP(close_p) int fd = fetch(&download, kind, build_id, &path);
    struct elf_file *elf = NULL;
    if (fd >= 0)
        error_destroy(elf_file_from_fd(fd, path, &elf));
    return elf;
}

bool debuginfod_gave_up(void)
{
    return monotonic_ns() < suspended_until_ns;
}
