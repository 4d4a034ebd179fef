#include "record/code_files.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "capture/procfs.h"

#define DELETED_SUFFIX " (deleted)"
#define VDSO_PATH "[vdso]"
#define KERNEL_PATH "[kernel]"

static uint64_t hash_key(const char *key)
{
    return hash_bytes(key, strlen(key));
}

static struct code_file *find(const struct code_files *files, const char *key)
{
    struct hash_probe probe = hash_index_probe(&files->by_key, hash_key(key));
    for (uint32_t at; hash_probe_next(&probe, &at);)
        if (text_equal(files->all.items[at]->key, key))
            return files->all.items[at];
    return NULL;
}

static struct code_file *add(struct code_files *files, const char *key, enum module_kind kind,
                             const char *path)
{
    struct code_file *file = xmalloc(sizeof(*file));
    *file = (struct code_file){.id = ++files->last_id,
                               .kind = kind,
                               .path = xstrdup(path),
                               .key = xstrdup(key),
                               .search = {files->debug, NO_TARGET_ROOT}};
    hash_index_add(&files->by_key, hash_key(key), (uint32_t)files->all.count);
    VEC_PUSH(&files->all, file);
    return file;
}

/** In seconds since 1970, rounded down; 0 if the process is gone. */
static time_t start_time_of(pid_t pid)
{
    struct proc_stat stat;
    if (!proc_process_stat(pid, &stat))
        return 0;
    uint64_t boot_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME);
    return (time_t)(boot_ns / NS_PER_SECOND + stat.start_ticks * clock_tick_ns() / NS_PER_SECOND);
}

static struct code_file *get_jit(struct code_files *files, const struct mapping_owner *owner)
{
    CLEANUP(free_p) char *key = xasprintf("jit %d", owner->pid);
    struct code_file *file = find(files, key);
    if (file)
        return file;
    CLEANUP(free_p) char *path = xasprintf("[jit %d]", owner->pid);
    file = add(files, key, MODULE_JIT, path);
    uint64_t inner_pid = (uint64_t)owner->pid, uid = getuid();
    if (files->live) {
        proc_status_number(owner->tid, "NStgid", 10, &inner_pid);
        proc_status_number(owner->tid, "Uid", 10, &uid);
        file->search.root_fd = mapping_owner_open_root(owner);
    }
    file->jit_pid = owner->pid;
    file->jit = (struct jit_process){(pid_t)inner_pid, (uid_t)uid,
                                     files->live ? start_time_of(owner->pid) : 0};
    return file;
}

static struct code_file *get_vdso(struct code_files *files, const struct raw_mapping *mapping)
{
    bool is_64_bit = mapping->start > UINT32_MAX;
    const char *key = is_64_bit ? "vdso" : "vdso32";
    struct code_file *file = find(files, key);
    if (file)
        return file;
    file = add(files, key, MODULE_VDSO, VDSO_PATH);
    CLEANUP(elf_file_destroy_p) struct elf_file *own = is_64_bit ? mapped_elf_own_vdso() : NULL;
    if (own && (files->live || text_equal(elf_file_build_id(own), mapping_build_id(mapping).text)))
        file->elf = TAKE(own);
    return file;
}

/** Inodes are reused and files rewritten, so without a build ID the key has the time of change. */
static char *file_key(const struct code_files *files, const struct raw_mapping *mapping,
                      const char *path, const struct mapping_owner *owner)
{
    if (mapping->build_id_size || !files->live)
        return xasprintf("id %s %s", mapping_build_id(mapping).text, path);
    CLEANUP(free_p) char *in_root = xasprintf("/proc/%d/root%s", owner->tid, path);
    struct stat status;
    if ((stat(in_root, &status) != 0 && stat(path, &status) != 0) ||
        (mapping->inode && status.st_ino != mapping->inode))
        status = (struct stat){0};
    return xasprintf("inode %ju %" PRIu64 " %jd.%ld %s", (uintmax_t)mapping->device, mapping->inode,
                     (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec, path);
}

static void open_elf(const struct code_files *files, struct code_file *file,
                     const struct raw_mapping *mapping, const struct mapping_owner *owner)
{
    CLEANUP(error_destroy_p) struct error *err = NULL;
    if (files->live) {
        file->search.root_fd = mapping_owner_open_root(owner);
        err = mapped_elf_open(mapping, file->path, owner, &file->elf);
    }
    if (!file->elf && (mapping->build_id_size || !files->live))
        file->elf = debug_search_binary(&file->search, file->path, mapping_build_id(mapping).text);
    if (!file->elf)
        file->problem = xstrdup(err ? err->message : "that build of it is not on this machine");
}

static bool is_anonymous(const char *path)
{
    return path[0] != '/' || text_starts_with(path, "//anon") ||
           text_starts_with(path, "/anon_hugepage") || text_starts_with(path, "/dev/zero") ||
           text_starts_with(path, "/SYSV");
}

struct code_file *code_files_get(struct code_files *files, const struct raw_mapping *mapping,
                                 const struct mapping_owner *owner)
{
    if (text_equal(mapping->path, VDSO_PATH))
        return get_vdso(files, mapping);
    if (is_anonymous(mapping->path))
        return get_jit(files, owner);
    size_t suffix = text_ends_with(mapping->path, DELETED_SUFFIX) ? strlen(DELETED_SUFFIX) : 0;
    CLEANUP(free_p) char *path = xstrndup(mapping->path, strlen(mapping->path) - suffix);
    CLEANUP(free_p) char *key = file_key(files, mapping, path, owner);
    struct code_file *file = find(files, key);
    if (!file) {
        file = add(files, key, MODULE_USER, path);
        open_elf(files, file, mapping, owner);
    }
    // Some runtimes keep their generated code in a memory file.
    return !file->elf && text_starts_with(path, "/memfd:") ? get_jit(files, owner) : file;
}

struct code_file *code_files_kernel(struct code_files *files)
{
    struct code_file *file = find(files, KERNEL_PATH);
    if (file)
        return file;
    file = add(files, KERNEL_PATH, MODULE_KERNEL, KERNEL_PATH);
    if (!files->live)
        file->problem = xstrdup("the kernel that ran may not be this one");
    return file;
}

void code_files_sweep(struct code_files *files)
{
    hash_index_deinit(&files->by_key);
    uint32_t kept = 0;
    VEC_EACH (file, &files->all) {
        if (!(*file)->in_use) {
            code_file_destroy(*file);
            continue;
        }
        (*file)->in_use = false;
        hash_index_add(&files->by_key, hash_key((*file)->key), kept);
        files->all.items[kept++] = *file;
    }
    files->all.count = kept;
}

void code_files_deinit(struct code_files *files)
{
    VEC_EACH (file, &files->all)
        code_file_destroy(*file);
    vec_deinit(&files->all);
    hash_index_deinit(&files->by_key);
}
