/** Choosing the thread to look at, so that idle ones do not drown the busy ones. */
#pragma once

#include <sys/types.h>

#include "base/hash.h"
#include "base/random.h"

struct busy_thread {
    pid_t pid;
    pid_t tid;
    size_t running_count; // how many it was chosen from; 0 if all were waiting
};

/**
 * One of the running threads of `root` and its descendants, at random. If none runs, the one that
 * has used the most CPU time of late, by the times that `run_ns` keeps between calls. Sonde itself
 * is never chosen. False if there is no thread.
 */
bool busy_thread_choose(pid_t root, struct map *run_ns, struct random *random,
                        struct busy_thread *out);
