#include "symbolize/block_cache.h"

#include "base/file.h"
#include "base/hash.h"
#include "binary/mapped_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <pwd.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <xxhash.h>

#define MAX_FILE_BYTES (BLOCK_CACHE_MAX_BYTES / 2)
#define WRITE_SIZE (128 * KIB)
#define FOLDER_NAME "sonde"
#define RECORD_MAGIC 0x534e4443
#define RECORD_ALIGNMENT 8
#define STAT_BLOCK_SIZE 512
#define PASSWD_ENTRY_SIZE 4096

struct record_header {
    uint32_t magic;
    uint32_t size;
    uint64_t number;
    uint64_t checksum; // of the block, seeded with its number
};

struct block_cache {
    char *home; // holds the folder
    char *key;
    struct mapped_file *file;
    struct map records;      // a block's number to pair_key(its header's offset, its size)
    struct buffer unwritten; // whole records
    bool has_grown;
};

struct cached_file {
    char *name;
    uint64_t size;
    time_t last_used;
};

DEFINE_CLEANUP(closedir, DIR *)

static bool is_anothers(const struct stat *status)
{
    return status->st_uid != geteuid() && status->st_uid != 0;
}

static bool belongs_to_another(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && is_anothers(&status);
}

/** sudo may keep the user's environment, and root must neither trust nor litter their home. */
static char *choose_home(void)
{
    const char *cache_home = getenv("XDG_CACHE_HOME");
    if (cache_home && *cache_home == '/' && !belongs_to_another(cache_home))
        return xstrdup(cache_home);
    const char *home = getenv("HOME");
    if (home && *home == '/' && !belongs_to_another(home))
        return xasprintf("%s/.cache", home);
    char strings[PASSWD_ENTRY_SIZE];
    struct passwd entry;
    struct passwd *user = NULL;
    getpwuid_r(geteuid(), &entry, strings, sizeof(strings), &user);
    return user ? xasprintf("%s/.cache", user->pw_dir) : NULL;
}

static bool is_ours_alone(int fd, struct stat *status)
{
    return fd >= 0 && fstat(fd, status) == 0 && status->st_uid == geteuid() &&
           !(status->st_mode & (S_IWGRP | S_IWOTH));
}

/** Takes `parent`. Nothing is made in another user's folder, or reached through their link. */
static int enter_folder(int parent, const char *name, bool may_create)
{
    CLEANUP(close_p) int taken = parent;
    struct stat status;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
        if (!may_create || fstat(parent, &status) != 0 || is_anothers(&status))
            return -1;
        mkdirat(parent, name, S_IRWXU);
    }
    struct stat holder;
    bool may_follow = S_ISLNK(status.st_mode) && !is_anothers(&status) &&
                      fstat(parent, &holder) == 0 && !is_anothers(&holder);
    return openat(parent, name, O_PATH | O_DIRECTORY | O_CLOEXEC | (may_follow ? 0 : O_NOFOLLOW));
}

// No descriptor is kept open, since a recording may have thousands of modules.
static int open_directory(const struct block_cache *cache, bool may_create)
{
    CLEANUP(free_p) char *path = xstrdup(cache->home);
    CLEANUP(close_p) int home = open("/", O_PATH | O_CLOEXEC);
    char *rest = NULL;
    for (char *name = strtok_r(path, "/", &rest); name; name = strtok_r(NULL, "/", &rest))
        home = enter_folder(home, name, may_create);
    struct stat status;
    if (may_create && fstat(home, &status) == 0 && !is_anothers(&status))
        mkdirat(home, FOLDER_NAME, S_IRWXU);
    CLEANUP(close_p) int fd = openat(home, FOLDER_NAME, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return is_ours_alone(fd, &status) ? take_fd(&fd) : -1;
}

static int open_file(const struct block_cache *cache, int flags, size_t *size_out)
{
    CLEANUP(close_p) int directory = open_directory(cache, flags & O_CREAT);
    CLEANUP(close_p)
    int fd = openat(directory, cache->key, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
                    S_IRUSR | S_IWUSR);
    struct stat status;
    if (!is_ours_alone(fd, &status) || !S_ISREG(status.st_mode))
        return -1;
    *size_out = (size_t)status.st_size;
    return take_fd(&fd);
}

/** Records after a damaged one would never be found, so the file starts again. */
static void discard_file(const struct block_cache *cache)
{
    CLEANUP(close_p) int directory = open_directory(cache, false);
    unlinkat(directory, cache->key, 0);
}

static size_t padding_after(size_t size)
{
    return -size & (RECORD_ALIGNMENT - 1);
}

static void index_records(struct block_cache *cache, size_t file_size)
{
    struct cursor in = cursor_over(mapped_file_data(cache->file), file_size);
    while (cursor_left(&in)) {
        size_t offset = in.offset;
        const struct record_header *header = (const void *)cursor_take(&in, sizeof(*header));
        if (!header || header->magic != RECORD_MAGIC ||
            !cursor_take(&in, header->size + padding_after(header->size))) {
            discard_file(cache);
            return;
        }
        *map_slot(&cache->records, header->number) = pair_key((uint32_t)offset, header->size);
    }
}

struct block_cache *block_cache_open(const char *key)
{
    char *home = choose_home();
    if (!home)
        return NULL;
    struct block_cache *cache = xcalloc(1, sizeof(*cache));
    cache->home = home;
    cache->key = xstrdup(key);
    size_t size = 0;
    CLEANUP(close_p) int fd = open_file(cache, O_RDONLY, &size);
    if (fd >= 0 && size > 0 && size <= BLOCK_CACHE_MAX_BYTES)
        cache->file = mapped_file_create(fd, size);
    if (cache->file) {
        futimens(fd, NULL);
        index_records(cache, size);
    }
    return cache;
}

static int compare_newest_first(const void *left, const void *right)
{
    return COMPARE(((const struct cached_file *)right)->last_used,
                   ((const struct cached_file *)left)->last_used);
}

static void evict_least_recently_used(const struct block_cache *cache)
{
    int fd = open_directory(cache, false);
    CLEANUP(closedir_p) DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    CLEANUP(vec_deinit) VEC(struct cached_file) files = {0};
    for (struct dirent *entry; directory && (entry = readdir(directory));) {
        struct stat status;
        if (fstatat(fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode))
            VEC_PUSH(&files, (struct cached_file){
                                 xstrdup(entry->d_name),
                                 (uint64_t)MAX(status.st_size, status.st_blocks * STAT_BLOCK_SIZE),
                                 status.st_mtime});
    }
    VEC_SORT(&files, compare_newest_first);
    uint64_t total = 0;
    VEC_EACH (file, &files) {
        total += file->size;
        if (total > BLOCK_CACHE_MAX_BYTES)
            unlinkat(fd, file->name, 0);
        free(file->name);
    }
}

/** A write past `ulimit -f` raises SIGXFSZ, which would end the run. */
static uint64_t most_file_bytes(void)
{
    struct rlimit limit = {MAX_FILE_BYTES};
    getrlimit(RLIMIT_FSIZE, &limit);
    return MIN(limit.rlim_cur, MAX_FILE_BYTES);
}

static void write_records(struct block_cache *cache)
{
    struct buffer *records = &cache->unwritten;
    size_t file_size = 0;
    CLEANUP(close_p) int fd = open_file(cache, O_WRONLY | O_APPEND | O_CREAT, &file_size);
    // One write, so that the records of concurrent runs do not mix.
    if (fd >= 0 && file_size + records->size <= most_file_bytes() &&
        write(fd, records->data, records->size) != (ssize_t)records->size)
        discard_file(cache);
    cache->has_grown = true;
    buffer_deinit(records);
}

void block_cache_close(struct block_cache *cache)
{
    if (!cache)
        return;
    if (cache->unwritten.size)
        write_records(cache);
    if (cache->has_grown)
        evict_least_recently_used(cache);
    mapped_file_destroy(cache->file);
    map_deinit(&cache->records);
    free(cache->home);
    free(cache->key);
    free(cache);
}

bool block_cache_has(const struct block_cache *cache, uint64_t number)
{
    return cache && map_find(&cache->records, number);
}

bool block_cache_get(struct block_cache *cache, uint64_t number, struct bytes *block_out)
{
    const uint64_t *place = cache ? map_find(&cache->records, number) : NULL;
    if (!place)
        return false;
    const struct record_header *header =
        (const void *)(mapped_file_data(cache->file) + (*place >> 32));
    struct bytes block = {(const uint8_t *)(header + 1), (uint32_t)*place};
    if (XXH3_64bits_withSeed(block.data, block.size, number) != header->checksum) {
        discard_file(cache);
        return false;
    }
    *block_out = block;
    return true;
}

void block_cache_put(struct block_cache *cache, uint64_t number, struct bytes block)
{
    if (!cache)
        return;
    struct record_header header = {RECORD_MAGIC, (uint32_t)block.size, number,
                                   XXH3_64bits_withSeed(block.data, block.size, number)};
    static const uint8_t padding[RECORD_ALIGNMENT];
    buffer_append(&cache->unwritten, &header, sizeof(header));
    buffer_append(&cache->unwritten, block.data, block.size);
    buffer_append(&cache->unwritten, padding, padding_after(block.size));
    if (cache->unwritten.size >= WRITE_SIZE)
        write_records(cache);
}
