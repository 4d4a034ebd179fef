#include "record/mapped_elf.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "base/vec.h"

enum attempt {
    ATTEMPT_MISSING,
    ATTEMPT_DENIED,
    ATTEMPT_OTHER_FILE,
    ATTEMPT_NOT_ELF,
    ATTEMPT_EXHAUSTED,
    ATTEMPT_FOUND,
};

struct build_id_text mapping_build_id(const struct raw_mapping *mapping)
{
    struct build_id_text id = {""};
    write_hex(id.text, mapping->build_id, MIN(mapping->build_id_size, RAW_BUILD_ID_MAX));
    return id;
}

static bool is_exhaustion(const struct error *err)
{
    int code = err ? err->system_errno : 0;
    return code == EMFILE || code == ENFILE || code == ENOMEM;
}

static enum attempt try_path(const char *candidate, const struct raw_mapping *mapping,
                             const char *path, struct elf_file **out)
{
    CLEANUP(close_p) int fd = -1;
    CLEANUP(error_destroy_p) struct error *err = file_open_regular(candidate, &fd);
    if (is_exhaustion(err))
        return ATTEMPT_EXHAUSTED;
    if (err)
        return err->system_errno == EACCES ? ATTEMPT_DENIED : ATTEMPT_MISSING;
    // Devices are not compared: overlayfs and btrfs report another one to stat().
    struct stat status;
    if (mapping->inode && (fstat(fd, &status) != 0 || status.st_ino != mapping->inode))
        return ATTEMPT_OTHER_FILE;
    CLEANUP(elf_file_destroy_p) struct elf_file *elf = NULL;
    err = elf_file_from_fd(fd, path, &elf);
    if (is_exhaustion(err))
        return ATTEMPT_EXHAUSTED;
    if (err)
        return mapping->build_id_size ? ATTEMPT_OTHER_FILE : ATTEMPT_NOT_ELF;
    if (mapping->build_id_size &&
        !text_equal(elf_file_build_id(elf), mapping_build_id(mapping).text))
        return ATTEMPT_OTHER_FILE;
    *out = TAKE(elf);
    return ATTEMPT_FOUND;
}

struct error *mapped_elf_open(const struct raw_mapping *mapping, const char *path,
                              const struct mapping_owner *owner, struct elf_file **out)
{
    static const char *const causes[] = {
        [ATTEMPT_MISSING] = "it was deleted",
        [ATTEMPT_DENIED] = "permission to read it was denied",
        [ATTEMPT_OTHER_FILE] = "another file has replaced it",
        [ATTEMPT_NOT_ELF] = "it is not an ELF file",
        [ATTEMPT_EXHAUSTED] = "Sonde reached its limit on open files or memory (see ulimit)",
    };
    bool can_verify = mapping->inode || mapping->build_id_size;
    char *candidates[] = {
        xasprintf("/proc/%d/root%s", owner->tid, path),
        xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, owner->tid, mapping->start,
                  mapping->end),
        can_verify ? xasprintf("/proc/%d/exe", owner->tid) : NULL,
        owner->parent ? xasprintf("/proc/%d/root%s", owner->parent, path) : NULL,
        xstrdup(path),
    };
    enum attempt outcome = ATTEMPT_MISSING;
    for (size_t i = 0; i < ARRAY_SIZE(candidates); i++) {
        if (candidates[i] && outcome != ATTEMPT_FOUND) {
            enum attempt attempt = try_path(candidates[i], mapping, path, out);
            // Only the file at the path itself says what became of it.
            if (attempt == ATTEMPT_FOUND || text_ends_with(candidates[i], path))
                outcome = MAX(outcome, attempt);
        }
        free(candidates[i]);
    }
    return outcome == ATTEMPT_FOUND ? NULL : error_new(ERROR_NOT_FOUND, "%s", causes[outcome]);
}

struct elf_file *mapped_elf_own_vdso(void)
{
    const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    struct elf_file *elf = NULL;
    if (header) {
        // The section headers end the image.
        size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
        error_destroy(elf_file_from_memory(header, size, "[vdso]", &elf));
    }
    return elf;
}

static bool same_file(const char *first, const char *second)
{
    struct stat a, b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

int mapping_owner_open_root(const struct mapping_owner *owner)
{
    const pid_t viewers[] = {owner->tid, owner->parent};
    for (size_t i = 0; i < ARRAY_SIZE(viewers); i++) {
        CLEANUP(free_p) char *root = xasprintf("/proc/%d/root", viewers[i]);
        CLEANUP(free_p) char *mounts = xasprintf("/proc/%d/ns/mnt", viewers[i]);
        if (same_file(root, "/") && same_file(mounts, "/proc/self/ns/mnt"))
            return -1;
        int fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (fd >= 0)
            return fd;
    }
    return -1;
}
