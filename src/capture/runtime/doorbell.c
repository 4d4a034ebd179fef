#include "capture/runtime/doorbell.h"

#include <sys/uio.h>

#include "base/text.h"
#include "capture/procfs.h"

// The doorbell is initialised data, of which the library has less than this.
#define MAX_DATA_BYTES (16 * KIB)

static bool write_to(pid_t pid, uint64_t address, const void *bytes, size_t size)
{
    struct iovec ours = {(void *)bytes, size}, theirs = {(void *)address, size};
    return process_vm_writev(pid, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}

/** The doorbell's address in [start, end), or 0. */
static uint64_t find_doorbell(pid_t pid, uint64_t start, uint64_t end)
{
    char data[MAX_DATA_BYTES];
    size_t size = MIN(end - start, sizeof(data));
    struct iovec ours = {data, size}, theirs = {(void *)start, size};
    if (process_vm_readv(pid, &ours, 1, &theirs, 1, 0) != (ssize_t)size)
        return 0;
    const char *mark = memmem(data, size, CHANNEL_DOORBELL_MARK, sizeof(CHANNEL_DOORBELL_MARK));
    return mark ? start + (uint64_t)(mark - data) : 0;
}

/** The same for a line of a maps file, if it is the library's writable data. */
static uint64_t find_doorbell_in_line(pid_t pid, const char *line)
{
    char *rest;
    uint64_t start = strtoull(line, &rest, 16);
    uint64_t end = *rest == '-' ? strtoull(rest + 1, &rest, 16) : 0;
    bool is_data = text_starts_with(rest, " rw-p ") && strstr(rest, "/libsonde.so");
    return is_data ? find_doorbell(pid, start, end) : 0;
}

void doorbell_ring(pid_t pid, const uint64_t settings[CHANNEL_SETTING_COUNT])
{
    CLEANUP(buffer_deinit) struct buffer maps = {0};
    pid_t tid = proc_read_maps(pid, &maps);
    uint64_t address = 0;
    for (char *rest = tid ? maps.data : NULL; rest && !address;)
        address = find_doorbell_in_line(tid, strsep(&rest, "\n"));

    const bool is_rung = true;
    if (address && write_to(tid, address + offsetof(struct channel_doorbell, settings), settings,
                            CHANNEL_SETTING_COUNT * sizeof(*settings)))
        write_to(tid, address + offsetof(struct channel_doorbell, is_rung), &is_rung,
                 sizeof(is_rung));
}
