#include "capture/roster.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/cgroup.h"

#define SEARCH_INTERVAL_NS (100 * NS_PER_MS)

enum {
    FILE_SIZE = 1024, // more than any of the files that are read
    REST_PER_COST = 4,
    REST_PER_SEARCH_COST = 100,
    MOST_IDS_TRIED = 8, // and one for each thread: beyond that, a whole search is cheaper
    // From the kernel's linux/sched.h.
    PF_FORKNOEXEC = 0x40,
    PF_KTHREAD = 0x200000,
};

static char *read_from_start(struct roster *roster, int fd)
{
    roster->text.size = 0;
    char *text = buffer_reserve(&roster->text, FILE_SIZE + 1);
    ssize_t size = pread(fd, text, FILE_SIZE, 0);
    if (size <= 0)
        return NULL;
    text[size] = '\0';
    return text;
}

char *roster_read(struct roster *roster, struct roster_thread *thread, enum thread_file file)
{
    static const char *const names[] = {"schedstat", "stat", "syscall"};
    int *fd = &thread->fds[file];
    if (*fd < 0) {
        CLEANUP(free_p)
        char *path = xasprintf("/proc/%d/task/%d/%s", thread->pid, thread->tid, names[file]);
        *fd = open(path, O_RDONLY | O_CLOEXEC);
    }
    char *text = *fd < 0 ? NULL : read_from_start(roster, *fd);
    if (*fd > roster->fd_budget)
        close_p(fd);
    return text;
}

bool roster_look(struct roster *roster, struct roster_thread *thread)
{
    struct proc_schedstat before = thread->sched;
    char *text = roster_read(roster, thread, THREAD_SCHEDSTAT);
    if (text)
        proc_parse_schedstat(text, &thread->sched);
    // Some kernels and sandboxes keep no such accounts.
    bool has_accounts = text && thread->sched.slices;
    if (has_accounts && thread->at_rest && memcmp(&before, &thread->sched, sizeof(before)) == 0)
        return false;
    text = roster_read(roster, thread, THREAD_STAT);
    thread->ended |= !text || !proc_parse_stat(text, &thread->stat) || thread->stat.state == 'Z' ||
                     thread->stat.state == 'X';
    if (!has_accounts)
        thread->sched.run_ns = MAX(before.run_ns, thread->stat.user_ns + thread->stat.system_ns);
    thread->at_rest = thread->stat.state != 'R';
    return true;
}

uint64_t roster_birth_ns(const struct roster_thread *thread)
{
    uint64_t tick_ns = clock_tick_ns();
    uint64_t now_ns = monotonic_ns();
    uint64_t suspended_ns = clock_ns(CLOCK_BOOTTIME) - now_ns;
    uint64_t earliest_ns = thread->stat.start_ticks * tick_ns - suspended_ns;
    if (!thread->stat.start_ticks)
        return thread->born_ns;
    return MIN(MAX(thread->born_ns, earliest_ns), earliest_ns + tick_ns);
}

void roster_tell_name(struct roster_thread *thread, uint64_t time_ns, const struct event_sink *sink)
{
    if (strcmp(thread->told_name, thread->stat.name) == 0)
        return;
    memcpy(thread->told_name, thread->stat.name, sizeof(thread->told_name));
    event_emit(sink, &(struct raw_event){RAW_COMM, thread->pid, thread->tid, time_ns,
                                         .comm = thread->told_name});
}

bool roster_is_held(const struct roster *roster, const struct roster_thread *thread)
{
    return roster->target->kind == TARGET_COMMAND && thread->pid == roster->target->pids[0] &&
           thread->tid == thread->pid && (thread->stat.flags & PF_FORKNOEXEC);
}

static void add_thread(struct roster *roster, pid_t pid, pid_t tid, uint64_t born_ns)
{
    uint64_t *known = map_slot(&roster->known_threads, (uint64_t)tid);
    if (*known)
        return;
    *known = 1;
    struct roster_thread *thread = xcalloc(1, roster->thread_size);
    *thread = (struct roster_thread){pid, tid, born_ns, .fds = {-1, -1, -1}};
    VEC_PUSH(&roster->threads, thread);
}

static void add_process(struct roster *roster, pid_t pid)
{
    if (map_find(&roster->processes, (uint64_t)pid) || map_find(&roster->strangers, (uint64_t)pid))
        return;
    struct proc_stat stat;
    if (!proc_thread_stat(pid, pid, &stat))
        return;
    bool is_helper = stat.parent == getpid() && stat.exit_signal == 0;
    if (pid == getpid() || is_helper || (stat.flags & PF_KTHREAD))
        *map_slot(&roster->strangers, (uint64_t)pid) = 1;
    else
        *map_slot(&roster->processes, (uint64_t)pid) = 1;
}

static void add_processes(struct roster *roster, const pid_vec *pids)
{
    VEC_EACH (pid, pids)
        add_process(roster, *pid);
}

static bool follows_descendants(const struct roster *roster)
{
    return roster->target->kind == TARGET_COMMAND || roster->target->kind == TARGET_PROCESSES;
}

/** False if the process is gone. */
static bool search_process(struct roster *roster, pid_t pid, uint64_t born_ns)
{
    CLEANUP(vec_deinit) pid_vec ids = {0};
    proc_list_threads(pid, &ids);
    VEC_EACH (tid, &ids)
        add_thread(roster, pid, *tid, born_ns);
    bool exists = ids.count > 0;
    if (exists && follows_descendants(roster)) {
        ids.count = 0;
        proc_list_children(pid, &ids);
        add_processes(roster, &ids);
    }
    return exists;
}

static void search_all(struct roster *roster, uint64_t born_ns)
{
    const struct capture_target *target = roster->target;
    CLEANUP(vec_deinit) pid_vec pids = {0};
    if (target->kind == TARGET_COMMAND)
        proc_list_children(getpid(), &pids); // orphans become Sonde's children
    else if (target->kind == TARGET_SYSTEM)
        proc_list_processes(&pids);
    else if (target->kind == TARGET_CGROUP)
        cgroup_list_processes(target->cgroup_path, &pids);
    add_processes(roster, &pids);

    pids.count = 0;
    for (size_t i = 0; i < roster->processes.entries.count; i++) {
        pid_t pid = (pid_t)roster->processes.entries.items[i].key;
        if (!search_process(roster, pid, follows_descendants(roster) ? born_ns : 0))
            VEC_PUSH(&pids, pid);
    }
    VEC_EACH (gone, &pids)
        map_remove(&roster->processes, (uint64_t)*gone);
}

/** The id that the kernel gave out last, which /proc/loadavg ends in; 0 if unknown. */
static uint64_t read_last_id(struct roster *roster)
{
    const char *text = read_from_start(roster, roster->last_id_fd);
    const char *field = text ? strrchr(text, ' ') : NULL;
    return field ? strtoull(field, NULL, 10) : 0;
}

static bool is_member(const struct roster *roster, pid_t pid)
{
    return map_find(&roster->processes, (uint64_t)pid);
}

/** Adds the thread with an id that was just given out, if it is the target's. */
static void consider_id(struct roster *roster, pid_t tid, uint64_t born_ns)
{
    uint64_t pid, parent;
    if (map_find(&roster->known_threads, (uint64_t)tid) ||
        !proc_status_number(tid, "Tgid", 10, &pid))
        return;
    if ((pid_t)pid == tid && follows_descendants(roster) &&
        proc_status_number(tid, "PPid", 10, &parent) &&
        (is_member(roster, (pid_t)parent) ||
         (roster->target->kind == TARGET_COMMAND && (pid_t)parent == getpid())))
        add_process(roster, tid);
    if (is_member(roster, (pid_t)pid))
        add_thread(roster, (pid_t)pid, tid, born_ns);
}

void roster_search(struct roster *roster)
{
    uint64_t now_ns = monotonic_ns();
    uint64_t born_ns = roster->looked_ns + (now_ns - roster->looked_ns) / 2;
    uint64_t last_id = read_last_id(roster);
    // An id is given out a moment before its thread shows, so each is tried in two rounds.
    uint64_t new_ids = last_id - roster->earlier_id;
    if (!last_id || new_ids > MOST_IDS_TRIED + roster->threads.count ||
        now_ns >= roster->search_ns) {
        uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        search_all(roster, born_ns);
        uint64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
        roster->search_ns = now_ns + MAX(SEARCH_INTERVAL_NS, cost_ns * REST_PER_SEARCH_COST);
    } else {
        for (uint64_t id = roster->earlier_id + 1; id <= last_id; id++)
            consider_id(roster, (pid_t)id, born_ns);
    }
    roster->earlier_id = roster->last_id;
    roster->last_id = last_id;
    roster->looked_ns = now_ns;
}

static void destroy_thread(struct roster_thread *thread)
{
    for (int file = 0; file < THREAD_FILE_COUNT; file++)
        close_p(&thread->fds[file]);
    free(thread);
}

void roster_sweep(struct roster *roster)
{
    size_t kept = 0;
    VEC_EACH (thread, &roster->threads) {
        if (!(*thread)->ended) {
            roster->threads.items[kept++] = *thread;
            continue;
        }
        map_remove(&roster->known_threads, (uint64_t)(*thread)->tid);
        destroy_thread(*thread);
    }
    roster->threads.count = kept;
}

static void pass_over_children(struct roster *roster, pid_t parent)
{
    CLEANUP(vec_deinit) pid_vec children = {0};
    proc_list_children(parent, &children);
    VEC_EACH (child, &children)
        *map_slot(&roster->strangers, (uint64_t)*child) = 1;
}

struct error *roster_init(struct roster *roster, const struct capture_target *target,
                          size_t thread_size)
{
    TRY(proc_expect_ours());
    raise_open_file_limit();
    *roster = (struct roster){.target = target,
                              .thread_size = thread_size,
                              .looked_ns = monotonic_ns(),
                              .last_id_fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC),
                              .fd_budget = (int)MIN(sysconf(_SC_OPEN_MAX) / 2, INT_MAX),
                              .random = {monotonic_ns()}};
    for (size_t i = 0; i < target->pid_count; i++) {
        *map_slot(&roster->processes, (uint64_t)target->pids[i]) = 1;
        pass_over_children(roster, target->kind == TARGET_COMMAND ? getpid() : target->pids[i]);
    }
    search_all(roster, 0);
    return NULL;
}

void roster_deinit(struct roster *roster)
{
    if (!roster->target)
        return;
    VEC_EACH (thread, &roster->threads)
        destroy_thread(*thread);
    vec_deinit(&roster->threads);
    map_deinit(&roster->known_threads);
    map_deinit(&roster->processes);
    map_deinit(&roster->strangers);
    buffer_deinit(&roster->text);
    close_p(&roster->last_id_fd);
}

uint64_t roster_next_round_ns(struct roster *roster, uint64_t period_ns, uint64_t cost_ns)
{
    uint64_t mean_ns = MAX(period_ns - MIN(period_ns, cost_ns), cost_ns * REST_PER_COST);
    return monotonic_ns() + mean_ns / 2 + random_below(&roster->random, mean_ns);
}
