#include "inspect/busy_thread.h"

#include <unistd.h>

#include "capture/procfs.h"

struct choice {
    struct busy_thread thread;
    uint64_t recent_ns; // of the waiting thread chosen so far
    uint64_t total_ns;
    const struct map *before;
    struct map now;
    struct random *random;
};

static void consider(struct choice *choice, pid_t pid, pid_t tid)
{
    struct proc_stat stat;
    struct proc_schedstat times = {0};
    if (!proc_thread_stat(pid, tid, &stat) || stat.state == 'Z' || stat.state == 'X')
        return;
    proc_schedstat(pid, tid, &times);
    *map_slot(&choice->now, (uint64_t)tid) = times.run_ns;
    const uint64_t *before_ns = map_find(choice->before, (uint64_t)tid);
    uint64_t recent_ns = times.run_ns - (before_ns ? MIN(*before_ns, times.run_ns) : 0);

    bool chosen = false;
    if (stat.state == 'R' || stat.state == 'D') {
        chosen = random_below(choice->random, ++choice->thread.running_count) == 0;
    } else if (!choice->thread.running_count) {
        chosen = recent_ns != choice->recent_ns ? recent_ns > choice->recent_ns
                                                : times.run_ns >= choice->total_ns;
    }
    if (chosen) {
        choice->thread.pid = pid;
        choice->thread.tid = tid;
        choice->recent_ns = recent_ns;
        choice->total_ns = times.run_ns;
    }
}

bool busy_thread_choose(pid_t root, struct map *run_ns, struct random *random,
                        struct busy_thread *out)
{
    struct choice choice = {.before = run_ns, .random = random};
    CLEANUP(vec_deinit) pid_vec pids = {0};
    VEC_PUSH(&pids, root);
    for (size_t i = 0; i < pids.count; i++) {
        pid_t pid = pids.items[i];
        proc_list_children(pid, &pids);
        CLEANUP(vec_deinit) pid_vec tids = {0};
        if (pid != getpid())
            proc_list_threads(pid, &tids);
        VEC_EACH (tid, &tids)
            consider(&choice, pid, *tid);
    }
    map_deinit(run_ns);
    *run_ns = choice.now;
    *out = choice.thread;
    return out->tid;
}
