#include "capture/cpu_account.h"

#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/cgroup.h"

#define INITIAL_PID_NAMESPACE 0xeffffffc // its inode: the kernel's PROC_PID_INIT_INO
#define SHORTEST_WATCH_INTERVAL_NS (50 * NS_PER_MS)

enum {
    WATCH_COST_DIVISOR = 1000, // watching takes at most this part of a CPU
    MAX_TREE_DEPTH = 256,
};

/** A process and its descendants. */
struct tree {
    pid_t root;
    bool excluded; // a child that was there before the recording, and is not sampled
    struct cpu_time most;
};

struct cpu_account {
    const struct capture_target *target;
    bool can_use_proc;
    VEC(struct tree) trees; // for TARGET_PROCESSES
    uint64_t watch_ns;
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

/** Its own time, and that of the children that it has reaped. */
static struct cpu_time process_time(pid_t pid)
{
    struct proc_stat stat;
    if (!proc_process_stat(pid, &stat))
        return (struct cpu_time){0};
    // The process's clock has the total to the nanosecond; /proc has only hundredths.
    clockid_t clock;
    uint64_t total_ns = clock_getcpuclockid(pid, &clock) == 0 ? clock_ns(clock) : 0;
    uint64_t user_ns = MAX(total_ns, stat.user_ns + stat.system_ns) - stat.system_ns;
    return (struct cpu_time){user_ns + stat.children_user_ns,
                             stat.system_ns + stat.children_system_ns};
}

/** A parent is read before its children, so one that is reaped meanwhile never counts twice. */
static void add_descendants(struct cpu_time *sum, pid_t pid, int depth)
{
    CLEANUP(vec_deinit) pid_vec children = {0};
    if (depth < MAX_TREE_DEPTH)
        proc_list_children(pid, &children);
    VEC_EACH (child, &children) {
        add(sum, process_time(*child));
        add_descendants(sum, *child, depth + 1);
    }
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
        add_descendants(&sum, getpid(), 0);
    return sum;
}

static struct cpu_time read_trees(struct cpu_account *account)
{
    struct cpu_time included = {0}, excluded = {0};
    VEC_EACH (tree, &account->trees) {
        struct cpu_time now = process_time(tree->root);
        add_descendants(&now, tree->root, 0);
        add(&tree->most, excess(now, tree->most));
        add(tree->excluded ? &excluded : &included, tree->most);
    }
    return excess(included, excluded);
}

static bool read_machine(struct cpu_time *time)
{
    enum {
        USER,
        NICE,
        SYSTEM,
        IDLE,
        IOWAIT,
        IRQ,
        SOFTIRQ,
        FIELD_COUNT
    };
    struct stat namespace;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    if (stat("/proc/self/ns/pid", &namespace) != 0 || namespace.st_ino != INITIAL_PID_NAMESPACE ||
        !proc_read(&text, "/proc/stat"))
        return false;
    uint64_t tick_ns = NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    uint64_t fields[FIELD_COUNT];
    char *next = text.data + strcspn(text.data, " ");
    for (int field = 0; field < FIELD_COUNT; field++)
        fields[field] = strtoull(next, &next, 10) * tick_ns;
    *time = (struct cpu_time){fields[USER] + fields[NICE],
                              fields[SYSTEM] + fields[IRQ] + fields[SOFTIRQ]};
    return true;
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
    VEC_EACH (pid, &members)
        add(&sum, process_time(*pid));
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
    CLEANUP(vec_deinit) pid_vec children = {0};
    for (size_t i = 0; i < target->pid_count; i++) {
        VEC_PUSH(&account->trees, (struct tree){.root = target->pids[i]});
        proc_list_children(target->pids[i], &children);
    }
    VEC_EACH (child, &children)
        VEC_PUSH(&account->trees, (struct tree){.root = *child, .excluded = true});
}

struct cpu_account *cpu_account_create(const struct capture_target *target)
{
    struct cpu_account *account = xcalloc(1, sizeof(*account));
    account->target = target;
    account->can_use_proc = proc_is_ours();
    if (target->kind == TARGET_PROCESSES)
        plant_trees(account);
    return account;
}

void cpu_account_destroy(struct cpu_account *account)
{
    if (account)
        vec_deinit(&account->trees);
    free(account);
}

void cpu_account_set_open(struct cpu_account *account, bool open)
{
    update(account);
    account->open = open;
}

void cpu_account_watch(struct cpu_account *account)
{
    uint64_t now_ns = monotonic_ns();
    if (account->target->kind != TARGET_PROCESSES || now_ns < account->watch_ns)
        return;
    uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    update(account);
    uint64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    account->watch_ns = now_ns + MAX(cost_ns * WATCH_COST_DIVISOR, SHORTEST_WATCH_INTERVAL_NS);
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
