/* What /proc and cgroups say of a target, which chooses its own names; durations and sizes. */
#include "formats.h"

#include "base/memory.h"
#include "base/text.h"
#include "capture/cgroup.h"
#include "capture/perf/open.h"

static const uint8_t *input;
static size_t input_size;

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's names
int __wrap_open64(const char *path, int flags, ...);

/** Whatever file Sonde opens holds the input. */
int __wrap_open64(const char *path, int flags, ...)
{
    (void)path, (void)flags;
    struct memory_file file = memory_file_of(input, input_size);
    lseek(file.fd, 0, SEEK_SET);
    return file.fd;
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

static void read_files(void)
{
    uint64_t number, other;
    proc_status_number(0, "NSpid", 10, &number);
    proc_status_number(0, "Tgid", 10, &number);
    proc_machine_cpu_time(&number, &other);
    free(proc_cgroup(0));
    cgroup_cpu_time("", &number, &other);
    CLEANUP(vec_deinit) pid_vec pids = {0};
    cgroup_list_processes("", &pids);
    CLEANUP(vec_deinit) u32_vec cpus = {0};
    perf_online_cpus(&cpus);
}

static void check_mapping(void *context, const struct raw_mapping *mapping)
{
    (void)context;
    if (strchr(mapping->path, '\n'))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input = data;
    input_size = size;
    read_files();
    CLEANUP(free_p) char *text = xstrndup((const char *)data, size);
    uint64_t quantity;
    error_destroy(parse_duration(text, &quantity));
    error_destroy(parse_size(text, &quantity));
    struct proc_syscall call;
    proc_parse_syscall(text, &call);
    struct proc_stat status;
    proc_parse_stat(text, &status);
    struct proc_schedstat schedstat;
    proc_parse_schedstat(text, &schedstat);
    proc_parse_maps(text, check_mapping, NULL);
    return 0;
}
