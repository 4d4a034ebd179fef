#include "capture/perf/open.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/privilege.h"
#include "capture/procfs.h"

#define PMU_FOLDER "/sys/bus/event_source/devices/"
#define PMU_TYPE_SHIFT 32 // in the `config` of a generic event
#define MAX_CPUS 65536    // Linux allows 8,192

// The highest levels of perf_event_paranoid that allow each use without privilege.
enum {
    PARANOID_OWN_PROCESSES = 2,
    PARANOID_WHOLE_CPUS = 0
};

/** A list such as "0-3,6". */
static void parse_cpu_list(char *text, u32_vec *cpus)
{
    for (char *next = text;; next++) {
        unsigned long first = strtoul(next, &next, 10);
        unsigned long last = *next == '-' ? strtoul(next + 1, &next, 10) : first;
        for (unsigned long cpu = first; cpu <= last && cpus->count < MAX_CPUS; cpu++)
            VEC_PUSH(cpus, (uint32_t)cpu);
        if (*next != ',')
            return;
    }
}

/** A hybrid CPU has a PMU for each kind of core, and an event must name its own. 0 on others. */
static uint64_t hybrid_pmu_of(int cpu)
{
    static const char *const kinds[] = {"cpu_core", "cpu_atom", "cpu_lowpower"};
    CLEANUP(buffer_deinit) struct buffer text = {0};
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        CLEANUP(vec_deinit) u32_vec cpus = {0};
        if (proc_read(&text, PMU_FOLDER "%s/cpus", kinds[i]))
            parse_cpu_list(text.data, &cpus);
        VEC_EACH (member, &cpus)
            if ((int)*member == cpu && proc_read(&text, PMU_FOLDER "%s/type", kinds[i]))
                return strtoull(text.data, NULL, 10);
    }
    return 0;
}

int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, unsigned long flags)
{
    struct perf_event_attr for_cpu = *attr;
    if (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE)
        for_cpu.config |= hybrid_pmu_of(cpu) << PMU_TYPE_SHIFT;
    int fd;
    do
        fd =
            (int)syscall(SYS_perf_event_open, &for_cpu, pid, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC);
    while (fd < 0 && errno == EMFILE && raise_open_file_limit());
    return fd;
}

int perf_probe(const struct perf_event_attr *attr)
{
    int fd = perf_open(attr, 0, -1, 0);
    if (fd < 0)
        return errno;
    close(fd);
    return 0;
}

/** The kernel rejects unknown flags before it checks any right: other answers are a filter's. */
static bool call_is_filtered(void)
{
    const unsigned long unknown_flags = ~0UL;
    return privilege_has_seccomp_filter() &&
           syscall(SYS_perf_event_open, NULL, 0, -1, -1, unknown_flags) < 0 && errno != EINVAL;
}

static struct error *explain_refusal(int error_number, const struct capture_target *target)
{
    bool whole_cpus = target->kind == TARGET_SYSTEM || target->kind == TARGET_CGROUP;
    long needed = whole_cpus ? PARANOID_WHOLE_CPUS : PARANOID_OWN_PROCESSES;
    long level = needed;
    proc_sysctl("kernel/perf_event_paranoid", &level);
    bool capable = privilege_has_capability(CAP_PERFMON) || privilege_has_capability(CAP_SYS_ADMIN);
    if (level > needed && !capable)
        return error_hint(error_new(ERROR_UNSUPPORTED,
                                    "kernel.perf_event_paranoid is %ld, which forbids %s", level,
                                    whole_cpus ? "sampling other users' processes" : "perf events"),
                          "%s, or allow it with: sudo sysctl kernel.perf_event_paranoid=%ld",
                          geteuid() ? "use sudo" : "add the capability CAP_PERFMON", needed);
    struct error *err = error_errno(error_number, "the kernel refuses perf events");
    if (target->kind == TARGET_PROCESSES && !capable)
        return error_hint(err, "the process is another user's, or is privileged; use sudo");
    return error_hint(err, "a user namespace, or a security module such as SELinux, forbids them");
}

struct error *perf_explain(int error_number, const struct capture_target *target)
{
    if (call_is_filtered())
        return error_hint(error_new(ERROR_UNSUPPORTED, "a seccomp filter blocks perf_event_open"),
                          "in Docker, run the container with --cap-add PERFMON, or with "
                          "--security-opt seccomp=unconfined");
    switch (error_number) {
    case EACCES:
    case EPERM:
        return explain_refusal(error_number, target);
    case ENOSYS:
        return error_new(ERROR_UNSUPPORTED, "this kernel was built without perf events");
    case EMFILE:
        return error_hint(error_errno(error_number, "cannot open a perf event per thread and CPU"),
                          "raise the limit with ulimit -n");
    default:
        return error_errno(error_number, "cannot open a perf event");
    }
}

struct error *perf_explain_missing_counter(int error_number, const char *event_name)
{
    if (error_number != ENOENT && error_number != EOPNOTSUPP && error_number != ENODEV)
        return NULL;
    return error_hint(
        error_new(ERROR_UNSUPPORTED, "this machine has no counter for %s", event_name),
        "virtual machines often have none; leave -e out to sample CPU time");
}

uint32_t perf_highest_rate_hz(void)
{
    long limit = 0;
    return proc_sysctl("kernel/perf_event_max_sample_rate", &limit) && limit > 0 ? (uint32_t)limit
                                                                                 : UINT32_MAX;
}

void perf_online_cpus(u32_vec *cpus)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    if (!proc_read(&text, "/sys/devices/system/cpu/online"))
        buffer_printf(&text, "0-%ld", sysconf(_SC_NPROCESSORS_ONLN) - 1);
    buffer_text(&text);
    parse_cpu_list(text.data, cpus);
}
