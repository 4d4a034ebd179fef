#include "capture/cpu_account.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/cgroup.h"

#define INITIAL_PID_NAMESPACE 0xeffffffc // its inode: the kernel's PROC_PID_INIT_INO

enum {
    MAX_TREE_DEPTH = 256
};

/** A process that was attached to, and its descendants. */
struct tree {
    pid_t root;
    pid_vec strangers;      // children that were there before, and are not sampled
    struct cpu_time reaped; // by the root, at the last reading,
    struct cpu_time others; // and the part of that which was the strangers'
    uint64_t own_ns;        // the root's clock at the last reading,
    uint64_t latest_own_ns; // and when it was last watched
    struct cpu_time total;
};

struct cpu_account {
    const struct capture_target *target;
    bool can_use_proc;
    pid_vec strangers;      // for TARGET_COMMAND: Sonde's other children
    VEC(struct tree) trees; // for TARGET_PROCESSES
    bool open;
    struct cpu_time reading; // the latest
    struct cpu_time charged;
};

static void add(struct cpu_time *sum, struct cpu_time more)
{
    sum->user_ns += more.user_ns;
    sum->system_ns += more.system_ns;
}

static struct cpu_time excess(struct cpu_time a, struct cpu_time b)
{
    return (struct cpu_time){a.user_ns - MIN(a.user_ns, b.user_ns),
                             a.system_ns - MIN(a.system_ns, b.system_ns)};
}

static uint64_t process_clock_ns(pid_t pid)
{
    clockid_t clock;
    return clock_getcpuclockid(pid, &clock) == 0 ? clock_ns(clock) : 0;
}

static struct cpu_time reaped_time(const struct proc_stat *stat)
{
    return (struct cpu_time){stat->children_user_ns, stat->children_system_ns};
}

/** Adds its own time, and that of the children that it has reaped. False if it is gone. */
static bool add_process(struct cpu_time *sum, pid_t pid, struct proc_stat *stat)
{
    if (!proc_process_stat(pid, stat))
        return false;
    // The process's clock has the total to the nanosecond; /proc has only hundredths.
    uint64_t total_ns = MAX(process_clock_ns(pid), stat->user_ns + stat->system_ns);
    add(sum, (struct cpu_time){total_ns - stat->system_ns, stat->system_ns});
    add(sum, reaped_time(stat));
    return true;
}

/** A parent is read before its children, so one that is reaped meanwhile never counts twice. */
static void add_descendants(struct cpu_time *sum, pid_t pid, const pid_vec *strangers, int depth)
{
    CLEANUP(vec_deinit) pid_vec children = {0};
    if (depth < MAX_TREE_DEPTH)
        proc_list_children(pid, &children);
    struct proc_stat stat;
    VEC_EACH (child, &children)
        if (!pid_vec_has(strangers, *child) && add_process(sum, *child, &stat))
            add_descendants(sum, *child, strangers, depth + 1);
}

static uint64_t timeval_ns(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_usec * NS_PER_US;
}

static struct cpu_time read_command(const struct cpu_account *account)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_CHILDREN, &usage);
    struct cpu_time sum = {timeval_ns(usage.ru_utime), timeval_ns(usage.ru_stime)};
    if (account->can_use_proc)
        add_descendants(&sum, getpid(), &account->strangers, 0);
    return sum;
}

/** Whether there were any. */
static bool forget_reaped_strangers(struct tree *tree)
{
    size_t before = tree->strangers.count;
    for (size_t i = before; i-- > 0;)
        if (!process_clock_ns(tree->strangers.items[i]))
            tree->strangers.items[i] = tree->strangers.items[--tree->strangers.count];
    return tree->strangers.count < before;
}

static void read_tree(struct tree *tree)
{
    struct cpu_time sum = {0};
    struct proc_stat stat;
    bool had_strangers_reaped = forget_reaped_strangers(tree);
    if (!add_process(&sum, tree->root, &stat)) {
        tree->total.user_ns += tree->latest_own_ns - MIN(tree->latest_own_ns, tree->own_ns);
        tree->own_ns = tree->latest_own_ns;
        return;
    }
    tree->own_ns = tree->latest_own_ns = process_clock_ns(tree->root);
    if (had_strangers_reaped)
        add(&tree->others, excess(reaped_time(&stat), tree->reaped));
    tree->reaped = reaped_time(&stat);
    add_descendants(&sum, tree->root, &tree->strangers, 0);
    tree->total = excess(sum, tree->others);
}

static struct cpu_time read_trees(struct cpu_account *account)
{
    struct cpu_time sum = {0};
    VEC_EACH (tree, &account->trees) {
        read_tree(tree);
        add(&sum, tree->total);
    }
    return sum;
}

static bool read_machine(struct cpu_time *time)
{
    struct stat namespace;
    return stat("/proc/self/ns/pid", &namespace) == 0 &&
           namespace.st_ino == INITIAL_PID_NAMESPACE &&
           proc_machine_cpu_time(&time->user_ns, &time->system_ns);
}

static struct cpu_time read_group(const struct capture_target *target)
{
    struct cpu_time sum = {0};
    bool is_cgroup = target->kind == TARGET_CGROUP;
    if (is_cgroup ? cgroup_cpu_time(target->cgroup_path, &sum.user_ns, &sum.system_ns)
                  : read_machine(&sum))
        return sum;
    CLEANUP(vec_deinit) pid_vec members = {0};
    if (is_cgroup)
        cgroup_list_processes(target->cgroup_path, &members);
    else
        proc_list_processes(&members);
    struct proc_stat stat;
    VEC_EACH (pid, &members)
        add_process(&sum, *pid, &stat);
    return sum;
}

static void update(struct cpu_account *account)
{
    enum target_kind kind = account->target->kind;
    struct cpu_time now = kind == TARGET_COMMAND     ? read_command(account)
                          : kind == TARGET_PROCESSES ? read_trees(account)
                                                     : read_group(account->target);
    // A sum dips when a process is missed as it ends. The dip is no refund.
    struct cpu_time used = excess(now, account->reading);
    add(&account->reading, used);
    if (account->open)
        add(&account->charged, used);
}

static void plant_trees(struct cpu_account *account)
{
    const struct capture_target *target = account->target;
    for (size_t i = 0; i < target->pid_count; i++) {
        VEC_PUSH(&account->trees, (struct tree){.root = target->pids[i]});
        proc_list_children(target->pids[i], &VEC_LAST(&account->trees).strangers);
    }
}

static void list_other_children(pid_t command, pid_vec *others)
{
    CLEANUP(vec_deinit) pid_vec children = {0};
    proc_list_children(getpid(), &children);
    VEC_EACH (child, &children)
        if (*child != command)
            VEC_PUSH(others, *child);
}

struct cpu_account *cpu_account_create(const struct capture_target *target)
{
    struct cpu_account *account = xcalloc(1, sizeof(*account));
    account->target = target;
    account->can_use_proc = proc_is_ours();
    if (target->kind == TARGET_PROCESSES)
        plant_trees(account);
    else if (target->kind == TARGET_COMMAND && account->can_use_proc)
        list_other_children(target->pids[0], &account->strangers);
    return account;
}

void cpu_account_destroy(struct cpu_account *account)
{
    if (!account)
        return;
    VEC_EACH (tree, &account->trees)
        vec_deinit(&tree->strangers);
    vec_deinit(&account->trees);
    vec_deinit(&account->strangers);
    free(account);
}

void cpu_account_set_open(struct cpu_account *account, bool open)
{
    update(account);
    account->open = open;
}

void cpu_account_watch(struct cpu_account *account)
{
    VEC_EACH (tree, &account->trees)
        tree->latest_own_ns = process_clock_ns(tree->root) ?: tree->latest_own_ns;
}

struct cpu_time cpu_account_charged(struct cpu_account *account)
{
    if (account->open)
        update(account);
    return account->charged;
}

uint64_t cpu_account_used_ns(struct cpu_account *account)
{
    update(account);
    return account->reading.user_ns + account->reading.system_ns;
}
