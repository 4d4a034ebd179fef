#include "inspect/trace/hit_cost.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/procfs.h"

enum {
    TRIAL_HITS = 1000
};

// The kernel emulates a few instructions and steps over the rest, as over this one, at more cost.
__asm__(".pushsection .text\n"
        "probed_return: ret\n"
        ".popsection");
__attribute__((visibility("hidden"))) void probed_return(void);

static void find_offset(void *offset, const struct raw_mapping *mapping)
{
    uint64_t address = (uintptr_t)probed_return;
    if (address >= mapping->start && address < mapping->end)
        *(uint64_t *)offset = address - mapping->start + mapping->file_offset;
}

uint64_t uprobe_hit_cost_ns(const struct ebpf_tracer *tracer)
{
    CLEANUP(buffer_deinit) struct buffer maps = {0};
    CLEANUP(close_p) int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (fd < 0 || !proc_read(&maps, "/proc/self/maps"))
        return 0;
    struct uprobe uprobe = {0};
    buffer_text(&maps);
    proc_parse_maps(maps.data, find_offset, &uprobe.file_offset);
    struct uprobe_request request = tracer->uprobe_request;
    request.file_fd = fd;
    request.pid = getpid();
    CLEANUP(uprobes_remove_in_background) uprobe_handles handles = {0};
    if (!uprobe.file_offset || uprobes_place(&request, &uprobe, 1, &handles) != 0)
        return 0;
    uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < TRIAL_HITS; i++)
        probed_return();
    return (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / TRIAL_HITS;
}
