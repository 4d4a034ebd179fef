#include "capture/runtime/doorbell.h"

#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "capture/procfs.h"

// The doorbell is initialised data, of which the library has less than this.
#define MAX_DATA_BYTES (16 * KIB)

bool doorbell_may_be_in(const char *path)
{
    return strstr(path, "/libsonde.so") != NULL;
}

static bool write_to(int memory, uint64_t address, const void *bytes, size_t size)
{
    return pwrite(memory, bytes, size, (off_t)address) == (ssize_t)size;
}

/** The doorbell's address in [start, end), or 0. */
static uint64_t find_doorbell(int memory, uint64_t start, uint64_t end)
{
    char data[MAX_DATA_BYTES];
    size_t size = MIN(end - start, sizeof(data));
    if (pread(memory, data, size, (off_t)start) != (ssize_t)size)
        return 0;
    const char *mark = memmem(data, size, CHANNEL_DOORBELL_MARK, sizeof(CHANNEL_DOORBELL_MARK));
    if (!mark || (size_t)(mark - data) + sizeof(struct channel_doorbell) > size)
        return 0;
    return start + (uint64_t)(mark - data);
}

/** The same for a line of a maps file, if it is the library's writable data. */
static uint64_t find_doorbell_in_line(int memory, const char *line)
{
    char *rest;
    uint64_t start = strtoull(line, &rest, 16);
    uint64_t end = *rest == '-' ? strtoull(rest + 1, &rest, 16) : 0;
    bool is_data = text_starts_with(rest, " rw-p ") && doorbell_may_be_in(rest);
    return is_data ? find_doorbell(memory, start, end) : 0;
}

bool doorbell_ring(pid_t pid, const uint64_t settings[CHANNEL_SETTING_COUNT])
{
    CLEANUP(buffer_deinit) struct buffer maps = {0};
    pid_t tid = proc_read_maps(pid, &maps);
    if (!tid || !doorbell_may_be_in(buffer_text(&maps)))
        return false;
    // The descriptor stays with one address space, whose mappings are therefore read once more.
    // A write by process id could land in a set-user-ID program that was executed in between.
    CLEANUP(free_p) char *path = xasprintf("/proc/%d/task/%d/mem", pid, tid);
    CLEANUP(close_p) int memory = open(path, O_RDWR | O_CLOEXEC);
    if (memory < 0 || proc_read_maps(pid, &maps) != tid)
        return false;
    uint64_t address = 0;
    for (char *rest = maps.data; rest && !address;)
        address = find_doorbell_in_line(memory, strsep(&rest, "\n"));

    const bool is_rung = true;
    return address &&
           write_to(memory, address + offsetof(struct channel_doorbell, settings), settings,
                    CHANNEL_SETTING_COUNT * sizeof(*settings)) &&
           write_to(memory, address + offsetof(struct channel_doorbell, is_rung), &is_rung,
                    sizeof(is_rung));
}
