#include "binary/debug_search.h"

#include "base/cursor.h"
#include "base/file.h"
#include "base/invoker.h"
#include "base/memory.h"
#include "base/text.h"
#include "binary/debuginfod.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"
#define BUILD_ID_FOLDER_DIGITS 2

/** What tells the right file from others. With all zero, any ELF file will do. */
struct wanted {
    const char *build_id;
    const uint32_t *checksum; // of the whole file; used when there is no build ID
    bool needs_symbols;       // a debug directory may also hold the stripped binary itself
};

/** A descriptor that only names the file, so that a FIFO or a device is not opened. */
static int find_under_root(int root_fd, const char *path, int flags)
{
    flags |= O_PATH | O_CLOEXEC;
    if (root_fd == NO_TARGET_ROOT)
        return open(path, flags);
    struct open_how how = {.flags = (unsigned)flags, .resolve = RESOLVE_IN_ROOT};
    int fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
    // Before Linux 5.6, or under an old seccomp filter, absolute links lead into our own tree.
    bool is_unavailable = fd < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN);
    return is_unavailable ? openat(root_fd, path + strspn(path, "/"), flags) : fd;
}

struct error *open_under_root(int root_fd, const char *path, int flags, int *fd)
{
    CLEANUP(invoker_leave) struct invoker_scope scope = invoker_enter();
    CLEANUP(close_p) int found = find_under_root(root_fd, path, flags);
    struct stat status;
    if (found < 0 || fstat(found, &status) != 0)
        return error_errno(errno, "cannot open %s", path);
    if (!S_ISREG(status.st_mode))
        return error_new(ERROR_UNSUPPORTED, "%s is not a regular file", path);
    TRY(fd_require_stored(found, path));
    CLEANUP(free_p) char *link = fd_path(found);
    int opened = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (opened < 0 && errno == ENOENT && root_fd == NO_TARGET_ROOT && !flags) // /proc is missing
        return file_open_regular(path, fd);
    if (opened < 0)
        return error_errno(errno, "cannot open %s", path);
    *fd = opened;
    return NULL;
}

static char *path_directory(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? xstrndup(path, (size_t)(slash - path)) : xstrdup(".");
}

/** Build IDs come from profiles too, and become parts of paths and URLs. */
static bool is_build_id(const char *text)
{
    size_t length = strlen(text);
    return length > BUILD_ID_FOLDER_DIGITS && strspn(text, "0123456789abcdef") == length;
}

/** DWARF 5's .debug_sup, of a file that names its supplement's `path`, or (NULL) is one. */
static bool read_standard_link(struct elf_file *elf, const char **path, struct buffer *identity)
{
    struct elf_section link;
    if (!elf_file_section(elf, ".debug_sup", &link))
        return false;
    struct cursor in = cursor_over(link.data, link.size);
    cursor_u16(&in); // version
    bool is_supplement = cursor_u8(&in);
    const char *name = cursor_string(&in);
    struct cursor checksum = cursor_slice(&in, cursor_uleb128(&in));
    buffer_append_hex(identity, checksum.data, checksum.size);
    if (path)
        *path = name;
    return is_supplement == !path;
}

static bool is_wanted(struct elf_file *elf, const struct wanted *wanted)
{
    if (wanted->needs_symbols && !elf_file_has_section(elf, ".debug_info") &&
        !elf_file_has_section(elf, ".symtab"))
        return false;
    CLEANUP(buffer_deinit) struct buffer identity = {0};
    if (wanted->build_id && *wanted->build_id)
        return text_equal(elf_file_build_id(elf), wanted->build_id) ||
               (read_standard_link(elf, NULL, &identity) &&
                text_equal(buffer_text(&identity), wanted->build_id));
    struct elf_section image = elf_file_image(elf);
    return !wanted->checksum || libdeflate_crc32(0, image.data, image.size) == *wanted->checksum;
}

static struct elf_file *keep_if_wanted(struct elf_file *elf, const struct wanted *wanted)
{
    if (elf && is_wanted(elf, wanted))
        return elf;
    elf_file_destroy(elf);
    return NULL;
}

static struct elf_file *open_under(int root_fd, const char *path, const struct wanted *wanted)
{
    CLEANUP(close_p) int fd = -1;
    struct elf_file *elf = NULL;
    struct error *err = open_under_root(root_fd, path, 0, &fd);
    error_destroy(err ? err : elf_file_from_fd(fd, path, &elf));
    return keep_if_wanted(elf, wanted);
}

PRINTF_LIKE(3)
static struct elf_file *try_path(const struct debug_search *search, const struct wanted *wanted,
                                 const char *format, ...)
{
    va_list args;
    va_start(args, format);
    CLEANUP(free_p) char *path = xvasprintf(format, args);
    va_end(args);
    struct elf_file *elf = open_under(search->root_fd, path, wanted);
    if (!elf && search->root_fd != NO_TARGET_ROOT)
        elf = open_under(NO_TARGET_ROOT, path, wanted);
    return elf;
}

/** The user's directories, then the system's; NULL after the last. */
static const char *debug_directory(const struct debug_search *search, size_t index)
{
    size_t count = search->options.directory_count;
    if (index < count)
        return search->options.directories[index];
    return index == count ? SYSTEM_DEBUG_DIRECTORY : NULL;
}

static struct elf_file *find_by_build_id(const struct debug_search *search,
                                         const struct wanted *wanted, const char *suffix)
{
    const char *id = wanted->build_id;
    struct elf_file *elf = NULL;
    for (size_t index = 0; !elf && is_build_id(id) && debug_directory(search, index); index++)
        elf = try_path(search, wanted, "%s/.build-id/%.*s/%s%s", debug_directory(search, index),
                       BUILD_ID_FOLDER_DIGITS, id, id + BUILD_ID_FOLDER_DIGITS, suffix);
    return elf;
}

/** The places where gdb looks for a file called `name` that belongs to `binary`, and a few more. */
static struct elf_file *find_by_name(const struct debug_search *search, const struct wanted *wanted,
                                     const char *binary, const char *name)
{
    CLEANUP(free_p) char *beside = path_directory(binary);
    struct elf_file *elf = try_path(search, wanted, "%s/%s", beside, name);
    if (!elf)
        elf = try_path(search, wanted, "%s/.debug/%s", beside, name);
    for (size_t index = 0; !elf && debug_directory(search, index); index++) {
        const char *directory = debug_directory(search, index);
        elf = try_path(search, wanted, "%s/%s/%s", directory, beside, name);
        if (!elf)
            elf = try_path(search, wanted, "%s/%s", directory, name);
    }
    return elf;
}

/** NAME.debug, or an unstripped copy that the user put in a debug directory. */
static struct elf_file *find_by_own_name(const struct debug_search *search,
                                         const struct wanted *wanted, const char *binary)
{
    if (!is_build_id(wanted->build_id))
        return NULL;
    CLEANUP(free_p) char *name = xasprintf("%s.debug", path_basename(binary));
    struct elf_file *elf = find_by_name(search, wanted, binary, name);
    for (size_t index = 0; !elf && index < search->options.directory_count; index++)
        elf = try_path(search, wanted, "%s/%s", search->options.directories[index],
                       path_basename(binary));
    return elf;
}

static struct elf_file *find_by_debug_link(const struct debug_search *search, struct elf_file *elf)
{
    struct elf_section link;
    if (!elf_file_section(elf, ".gnu_debuglink", &link) || link.size < sizeof(uint32_t))
        return NULL;
    struct cursor in = cursor_over(link.data, link.size);
    const char *name = path_basename(cursor_string(&in));
    cursor_seek(&in, link.size - sizeof(uint32_t));
    uint32_t checksum = cursor_u32(&in);
    struct wanted wanted = {elf_file_build_id(elf), &checksum, .needs_symbols = true};
    return in.failed ? NULL : find_by_name(search, &wanted, elf_file_path(elf), name);
}

static struct elf_file *download(const struct debug_search *search, const struct wanted *wanted,
                                 enum download_kind kind, const char *module)
{
    if (!is_build_id(wanted->build_id))
        return NULL;
    return keep_if_wanted(debuginfod_download(&search->options, kind, wanted->build_id, module),
                          wanted);
}

struct elf_file *debug_search_debug_file(const struct debug_search *search, struct elf_file *elf)
{
    const char *path = elf_file_path(elf);
    struct wanted wanted = {.build_id = elf_file_build_id(elf), .needs_symbols = true};
    struct elf_file *debug = find_by_build_id(search, &wanted, ".debug");
    if (!debug)
        debug = find_by_debug_link(search, elf);
    if (!debug)
        debug = find_by_own_name(search, &wanted, path);
    return debug ? debug : download(search, &wanted, DOWNLOAD_DEBUG_FILE, path);
}

struct elf_file *debug_search_binary(const struct debug_search *search, const char *path,
                                     const char *build_id)
{
    struct wanted wanted = {.build_id = build_id};
    struct elf_file *elf = path ? try_path(search, &wanted, "%s", path) : NULL;
    if (!elf)
        elf = find_by_build_id(search, &wanted, "");
    if (!elf && path)
        elf = find_by_own_name(search, &wanted, path);
    if (!elf)
        elf = find_by_build_id(search, &wanted, ".debug");
    if (!elf)
        elf = download(search, &wanted, DOWNLOAD_DEBUG_FILE, path ? path : build_id);
    return elf ? elf : download(search, &wanted, DOWNLOAD_EXECUTABLE, path ? path : build_id);
}

static bool read_gnu_link(struct elf_file *elf, const char **path, struct buffer *identity)
{
    struct elf_section link;
    if (!elf_file_section(elf, ".gnu_debugaltlink", &link))
        return false;
    struct cursor in = cursor_over(link.data, link.size);
    *path = cursor_string(&in);
    buffer_append_hex(identity, in.data + in.offset, cursor_left(&in));
    return true;
}

bool debug_file_has_supplement(const struct elf_file *debug)
{
    return elf_file_has_section(debug, ".gnu_debugaltlink") ||
           elf_file_has_section(debug, ".debug_sup");
}

struct elf_file *debug_search_supplement(const struct debug_search *search, struct elf_file *debug)
{
    const char *path = "";
    CLEANUP(buffer_deinit) struct buffer identity = {0};
    if (!read_gnu_link(debug, &path, &identity) && !read_standard_link(debug, &path, &identity))
        return NULL;
    struct wanted wanted = {.build_id = buffer_text(&identity)};
    if (!is_build_id(wanted.build_id))
        return NULL;

    CLEANUP(free_p) char *beside = path_directory(elf_file_path(debug));
    struct elf_file *elf = try_path(search, &wanted, "%s/%s", path[0] == '/' ? "" : beside, path);
    if (!elf)
        elf = find_by_build_id(search, &wanted, ".debug");
    if (!elf)
        elf = find_by_name(search, &wanted, elf_file_path(debug), path_basename(path));
    return elf ? elf : download(search, &wanted, DOWNLOAD_DEBUG_FILE, path);
}

struct elf_file *debug_search_open(const struct debug_search *search, const char *path)
{
    return try_path(search, &(struct wanted){0}, "%s", path);
}

struct elf_file *debug_search_companion(const struct debug_search *search, const char *binary,
                                        const char *name)
{
    return find_by_name(search, &(struct wanted){0}, binary, name);
}
