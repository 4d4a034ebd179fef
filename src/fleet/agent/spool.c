#include "fleet/agent/spool.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/guarded_path.h"
#include "base/text.h"
#include "base/vec.h"

#define MAX_BYTES_IN_MEMORY (4 * MIB)
#define BLOCK_SIZE (4 * KIB) // what a file takes of a disk at the least
#define NAME_PREFIX "upload-"
#define NUMBER_DIGITS 20

struct entry {
    uint64_t number; // the time in nanoseconds that it was added at, or a little more
    size_t size;
    char *bytes; // NULL if it is on disk
};

struct spool {
    int directory_fd; // or -1
    uint64_t max_bytes;
    VEC(struct entry) entries;
};

struct file_name {
    char text[64];
};

static struct file_name file_name(uint64_t number, const char *suffix)
{
    struct file_name name;
    snprintf(name.text, sizeof(name.text), NAME_PREFIX "%0*" PRIu64 "%s", NUMBER_DIGITS, number,
             suffix);
    return name;
}

static int compare_entries(const void *a, const void *b)
{
    return COMPARE(((const struct entry *)a)->number, ((const struct entry *)b)->number);
}

static void find_file(struct spool *spool, const char *name)
{
    if (!text_starts_with(name, NAME_PREFIX))
        return;
    uint64_t number = strtoull(name + strlen(NAME_PREFIX), NULL, 10);
    struct stat status;
    if (text_equal(name, file_name(number, ".part").text))
        unlinkat(spool->directory_fd, name, 0);
    else if (number && text_equal(name, file_name(number, ".sonde").text) &&
             fstatat(spool->directory_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
             S_ISREG(status.st_mode) && status.st_uid == geteuid())
        VEC_PUSH(&spool->entries, (struct entry){number, (size_t)status.st_size});
}

static struct error *open_directory(struct spool *spool, const char *directory)
{
    TRY(guarded_folder_open(directory, &spool->directory_fd));
    CLEANUP(close_p) int listing = fcntl(spool->directory_fd, F_DUPFD_CLOEXEC, 0);
    DIR *files = listing < 0 ? NULL : fdopendir(listing);
    if (!files)
        return error_errno(errno, "cannot open %s", directory);
    take_fd(&listing);
    for (const struct dirent *file; (file = readdir(files));)
        find_file(spool, file->d_name);
    closedir(files);
    VEC_SORT(&spool->entries, compare_entries);
    return faccessat(spool->directory_fd, ".", W_OK, 0) == 0
               ? NULL
               : error_errno(errno, "cannot write to %s", directory);
}

struct error *spool_open(const char *directory, uint64_t max_bytes, struct spool **out)
{
    CLEANUP(spool_destroy_p) struct spool *spool = xmalloc(sizeof(*spool));
    *spool = (struct spool){.directory_fd = -1, .max_bytes = max_bytes};
    if (directory)
        TRY(open_directory(spool, directory));
    *out = TAKE(spool);
    return NULL;
}

void spool_destroy(struct spool *spool)
{
    if (!spool)
        return;
    VEC_EACH (entry, &spool->entries)
        free(entry->bytes);
    vec_deinit(&spool->entries);
    close_p(&spool->directory_fd);
    free(spool);
}

/** There is no sync: most files are gone again before they would reach the disk. */
static struct error *move_to_disk(const struct spool *spool, struct entry *entry)
{
    int folder = spool->directory_fd;
    if (folder < 0)
        return NULL;
    struct file_name part = file_name(entry->number, ".part");
    CLEANUP(close_p)
    int fd = openat(folder, part.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_errno(errno, "cannot create a file");
    struct error *err = fd_write_all(fd, entry->bytes, entry->size);
    if (!err && renameat(folder, part.text, folder, file_name(entry->number, ".sonde").text) != 0)
        err = error_errno(errno, "cannot name a file");
    if (err)
        unlinkat(folder, part.text, 0);
    else
        free(TAKE(entry->bytes));
    return err;
}

static void remove_at(struct spool *spool, size_t position)
{
    struct entry *entry = &spool->entries.items[position];
    if (!entry->bytes)
        unlinkat(spool->directory_fd, file_name(entry->number, ".sonde").text, 0);
    free(entry->bytes);
    memmove(entry, entry + 1, (--spool->entries.count - position) * sizeof(*entry));
}

static uint64_t room_taken(const struct entry *entry)
{
    return (entry->size + BLOCK_SIZE - 1) / BLOCK_SIZE * BLOCK_SIZE;
}

/** Keeps the newest that fit, and always the very last. The error names a bound that was met. */
static struct error *drop_oldest(struct spool *spool)
{
    size_t count = spool->entries.count;
    uint64_t total = 0, in_memory = 0;
    for (size_t i = count; i--;) {
        const struct entry *entry = &spool->entries.items[i];
        total += room_taken(entry);
        in_memory += entry->bytes ? entry->size : 0;
        bool fits =
            total <= spool->max_bytes && (!entry->bytes || in_memory <= MAX_BYTES_IN_MEMORY);
        if (!fits && i + 1 < count)
            remove_at(spool, i);
    }
    if (spool->entries.count == count)
        return NULL;
    if (total > spool->max_bytes)
        return error_new(ERROR_LIMIT,
                         "the spool is full at %s, so the oldest profiles are being dropped",
                         format_size(spool->max_bytes).text);
    return error_new(ERROR_LIMIT,
                     "the spool takes no profiles and the %s in memory are full, so the oldest "
                     "are being dropped",
                     format_size(MAX_BYTES_IN_MEMORY).text);
}

struct error *spool_add(struct spool *spool, struct bytes upload)
{
    uint64_t number = clock_ns(CLOCK_REALTIME);
    if (spool->entries.count)
        number = MAX(number, VEC_LAST(&spool->entries).number + 1);
    VEC_PUSH(&spool->entries,
             (struct entry){number, upload.size, xmemdup(upload.data, upload.size)});
    CLEANUP(error_destroy_p) struct error *err = move_to_disk(spool, &VEC_LAST(&spool->entries));
    TRY(drop_oldest(spool));
    return error_wrap(TAKE(err), "profiles wait in memory, for the spool does not take them");
}

static bool read_entry(const struct spool *spool, const struct entry *entry, struct buffer *upload)
{
    if (entry->bytes) {
        buffer_append(upload, entry->bytes, entry->size);
        return true;
    }
    CLEANUP(close_p)
    int fd = openat(spool->directory_fd, file_name(entry->number, ".sonde").text,
                    O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    CLEANUP(error_destroy_p)
    struct error *err = fd < 0 ? NULL : fd_read_all(fd, entry->size, upload);
    return fd >= 0 && !err;
}

uint64_t spool_peek(struct spool *spool, struct buffer *upload)
{
    // A file that cannot be read now is passed over, and left for the next agent to find.
    while (spool->entries.count && !read_entry(spool, spool->entries.items, upload)) {
        upload->size = 0;
        memmove(spool->entries.items, spool->entries.items + 1,
                --spool->entries.count * sizeof(struct entry));
    }
    return spool->entries.count ? spool->entries.items[0].number : 0;
}

void spool_remove(struct spool *spool, uint64_t number)
{
    if (spool->entries.count && spool->entries.items[0].number == number)
        remove_at(spool, 0);
}

size_t spool_count(const struct spool *spool)
{
    return spool->entries.count;
}

size_t spool_save(struct spool *spool)
{
    size_t left = 0;
    VEC_EACH (entry, &spool->entries) {
        if (entry->bytes)
            error_destroy(move_to_disk(spool, entry));
        left += entry->bytes != NULL;
    }
    return left;
}
