#include "capture/cgroup.h"

#include <dirent.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

struct error *cgroup_find(const char *name, char **folder)
{
    static const char *const roots[] = {"", "/sys/fs/cgroup/", "/sys/fs/cgroup/unified/",
                                        "/sys/fs/cgroup/perf_event/"};
    for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
        CLEANUP(free_p) char *members = xasprintf("%s%s/cgroup.procs", roots[i], name);
        if (access(members, F_OK) == 0) {
            *folder = xasprintf("%s%s", roots[i], name);
            return NULL;
        }
    }
    return error_hint(error_new(ERROR_NOT_FOUND, "%s is not a cgroup", name),
                      "give a folder under /sys/fs/cgroup; /proc/PID/cgroup names a process's own");
}

void cgroup_list_processes(const char *folder, pid_vec *pids)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    proc_read(&text, "%s/cgroup.procs", folder);
    char *rest = text.data;
    uint64_t pid;
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (parse_u64(line, &pid) && pid) // 0 stands for a process outside our namespace
            VEC_PUSH(pids, (pid_t)pid);

    DIR *entries = opendir(folder);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (entry->d_type != DT_DIR || text_equal(entry->d_name, ".") ||
            text_equal(entry->d_name, ".."))
            continue;
        CLEANUP(free_p) char *child = xasprintf("%s/%s", folder, entry->d_name);
        cgroup_list_processes(child, pids);
    }
    closedir(entries);
}

static bool read_time(const char *folder, const char *file, const char *key, uint64_t unit_ns,
                      uint64_t *time_ns)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    const char *line = proc_read(&text, "%s/%s", folder, file) ? strstr(text.data, key) : NULL;
    if (line)
        *time_ns = strtoull(line + strlen(key), NULL, 10) * unit_ns;
    return line;
}

bool cgroup_cpu_time(const char *folder, uint64_t *user_ns, uint64_t *system_ns)
{
    if (read_time(folder, "cpu.stat", "user_usec ", NS_PER_US, user_ns))
        return read_time(folder, "cpu.stat", "system_usec ", NS_PER_US, system_ns);
    uint64_t tick_ns = clock_tick_ns();
    return read_time(folder, "cpuacct.stat", "user ", tick_ns, user_ns) &&
           read_time(folder, "cpuacct.stat", "system ", tick_ns, system_ns);
}
