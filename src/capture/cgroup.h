/* A cgroup's members and CPU time, in v1 and v2 alike. */
#pragma once

#include "base/error.h"
#include "capture/procfs.h"

/**
 * The folder of a cgroup, for the caller to free. `name` is that folder, or a path from the root
 * of the hierarchy as /proc/PID/cgroup shows it.
 */
MUST_USE struct error *cgroup_find(const char *name, char **folder);

/** Appends the processes of the cgroup and of those below it. */
void cgroup_list_processes(const char *folder, pid_vec *pids);

/** False in a v1 hierarchy without the cpuacct controller. */
bool cgroup_cpu_time(const char *folder, uint64_t *user_ns, uint64_t *system_ns);
