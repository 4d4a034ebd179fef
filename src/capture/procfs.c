#include "capture/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

enum {
    READ_CHUNK = 4096,
    DECIMAL = 10,
    HEXADECIMAL = 16,
};

/** Fields of a stat file, numbered as in proc(5). */
enum {
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_USER = 14,
    STAT_SYSTEM = 15,
    STAT_CHILDREN_USER = 16,
    STAT_CHILDREN_SYSTEM = 17,
    STAT_THREADS = 20,
    STAT_START = 22,
    STAT_VIRTUAL_SIZE = 23,
    STAT_CODE_END = 27,
    STAT_STACK_START = 28,
    STAT_EXIT_SIGNAL = 38,
};

DEFINE_CLEANUP(closedir, DIR *)

bool proc_read(struct buffer *text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    CLEANUP(free_p) char *path = xvasprintf(format, args);
    va_end(args);

    text->size = 0;
    CLEANUP(close_p) int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got;
    while (fd >= 0 && (got = read(fd, buffer_reserve(text, READ_CHUNK), READ_CHUNK)) > 0)
        text->size += (size_t)got;
    return *buffer_text(text);
}

bool proc_is_ours(void)
{
    char self[sizeof("4294967295")] = "";
    uint64_t pid;
    return readlink("/proc/self", self, sizeof(self) - 1) > 0 && parse_u64(self, &pid) &&
           (pid_t)pid == getpid();
}

struct error *proc_expect_ours(void)
{
    if (proc_is_ours())
        return NULL;
    return error_hint(
        error_new(ERROR_UNSUPPORTED, "/proc does not show this PID namespace's processes"),
        "mount a /proc for it, as unshare --mount-proc does");
}

bool proc_sysctl(const char *name, long *value)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    if (!proc_read(&text, "/proc/sys/%s", name))
        return false;
    *value = strtol(text.data, NULL, DECIMAL);
    return true;
}

bool proc_status_number(pid_t tid, const char *key, int base, uint64_t *value)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    CLEANUP(free_p) char *line_start = xasprintf("\n%s:", key);
    char *line = proc_read(&text, "/proc/%d/status", tid) ? strstr(text.data, line_start) : NULL;
    if (!line)
        return false;
    // A list has one number for each PID namespace: take the innermost.
    line[1 + strcspn(line + 1, "\n")] = '\0';
    const char *last = text_starts_with(key, "NS") ? strrchr(line, '\t') : NULL;
    *value = strtoull(last ? last : line + strlen(line_start), NULL, base);
    return true;
}

bool proc_parse_syscall(const char *text, struct proc_syscall *call)
{
    const size_t without_arguments = 3;
    uint64_t fields[SYSCALL_ARGUMENTS + 3] = {0};
    size_t count = 0;
    for (char *end; count < ARRAY_SIZE(fields); text = end, count++) {
        fields[count] = strtoull(text, &end, 0);
        if (end == text)
            break;
    }
    if (count < without_arguments)
        return false;
    *call =
        (struct proc_syscall){(long)fields[0], .sp = fields[count - 2], .pc = fields[count - 1]};
    memcpy(call->arguments, fields + 1, (count - without_arguments) * sizeof(*fields));
    return call->pc;
}

bool proc_parse_stat(char *text, struct proc_stat *stat)
{
    // The name may hold anything, brackets included.
    char *open = strchr(text, '(');
    char *close = strrchr(text, ')');
    if (!open || !close || strlen(close) < sizeof(") R"))
        return false;
    uint64_t fields[STAT_EXIT_SIGNAL + 1] = {0};
    char *next = close + strlen(") R");
    for (int field = STAT_PARENT; field <= STAT_EXIT_SIGNAL; field++)
        fields[field] = strtoull(next, &next, DECIMAL);
    uint64_t tick_ns = clock_tick_ns();
    *stat = (struct proc_stat){
        .state = close[2],
        .parent = (pid_t)fields[STAT_PARENT],
        .user_ns = fields[STAT_USER] * tick_ns,
        .system_ns = fields[STAT_SYSTEM] * tick_ns,
        .children_user_ns = fields[STAT_CHILDREN_USER] * tick_ns,
        .children_system_ns = fields[STAT_CHILDREN_SYSTEM] * tick_ns,
        .start_ticks = fields[STAT_START],
        .stack_start = fields[STAT_STACK_START],
        .code_end = fields[STAT_CODE_END],
        .virtual_size = fields[STAT_VIRTUAL_SIZE],
        .flags = (uint32_t)fields[STAT_FLAGS],
        .exit_signal = (int)fields[STAT_EXIT_SIGNAL],
        .thread_count = (uint32_t)fields[STAT_THREADS],
    };
    snprintf(stat->name, sizeof(stat->name), "%.*s", (int)(close - open - 1), open + 1);
    return true;
}

bool proc_process_stat(pid_t pid, struct proc_stat *stat)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    return proc_read(&text, "/proc/%d/stat", pid) && proc_parse_stat(text.data, stat);
}

bool proc_thread_stat(pid_t pid, pid_t tid, struct proc_stat *stat)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    return proc_read(&text, "/proc/%d/task/%d/stat", pid, tid) && proc_parse_stat(text.data, stat);
}

bool proc_machine_cpu_time(uint64_t *user_ns, uint64_t *system_ns)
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
    CLEANUP(buffer_deinit) struct buffer text = {0};
    if (!proc_read(&text, "/proc/stat"))
        return false;
    uint64_t ticks[FIELD_COUNT];
    char *next = text.data + strcspn(text.data, " ");
    for (int field = 0; field < FIELD_COUNT; field++)
        ticks[field] = strtoull(next, &next, DECIMAL);
    *user_ns = (ticks[USER] + ticks[NICE]) * clock_tick_ns();
    *system_ns = (ticks[SYSTEM] + ticks[IRQ] + ticks[SOFTIRQ]) * clock_tick_ns();
    return true;
}

bool proc_is_running(pid_t pid)
{
    // A main thread that has ended stays a zombie for as long as the others run.
    struct proc_stat stat;
    return proc_thread_stat(pid, pid, &stat) && (stat.state != 'Z' || stat.thread_count > 1);
}

void proc_parse_schedstat(char *text, struct proc_schedstat *schedstat)
{
    schedstat->run_ns = strtoull(text, &text, DECIMAL);
    schedstat->queued_ns = strtoull(text, &text, DECIMAL);
    schedstat->slices = strtoull(text, &text, DECIMAL);
}

bool proc_schedstat(pid_t pid, pid_t tid, struct proc_schedstat *schedstat)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    if (!proc_read(&text, "/proc/%d/task/%d/schedstat", pid, tid))
        return false;
    proc_parse_schedstat(text.data, schedstat);
    return true;
}

static void list_numbered_entries(const char *path, pid_vec *ids)
{
    CLEANUP(closedir_p) DIR *folder = opendir(path);
    uint64_t id;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (parse_u64(entry->d_name, &id))
            VEC_PUSH(ids, (pid_t)id);
}

void proc_list_processes(pid_vec *pids)
{
    list_numbered_entries("/proc", pids);
}

void proc_list_threads(pid_t pid, pid_vec *tids)
{
    CLEANUP(free_p) char *path = xasprintf("/proc/%d/task", pid);
    list_numbered_entries(path, tids);
}

/** For kernels built without CONFIG_PROC_CHILDREN. */
static void search_for_children(pid_t pid, pid_vec *children)
{
    CLEANUP(vec_deinit) pid_vec all = {0};
    proc_list_processes(&all);
    struct proc_stat stat;
    VEC_EACH (other, &all)
        if (proc_thread_stat(*other, *other, &stat) && stat.parent == pid)
            VEC_PUSH(children, *other);
}

void proc_list_children(pid_t pid, pid_vec *children)
{
    if (access("/proc/thread-self/children", R_OK) != 0) {
        search_for_children(pid, children);
        return;
    }
    CLEANUP(vec_deinit) pid_vec tids = {0};
    CLEANUP(buffer_deinit) struct buffer text = {0};
    proc_list_threads(pid, &tids);
    VEC_EACH (tid, &tids) {
        proc_read(&text, "/proc/%d/task/%d/children", pid, *tid);
        char *next = text.data;
        for (long child; (child = strtol(next, &next, DECIMAL)) > 0;)
            VEC_PUSH(children, (pid_t)child);
    }
}

bool pid_vec_has(const pid_vec *pids, pid_t pid)
{
    VEC_EACH (member, pids)
        if (*member == pid)
            return true;
    return false;
}

/** Reads a number and steps over the separator after it. */
static uint64_t take_number(char **text, int base)
{
    uint64_t value = strtoull(*text, text, base);
    *text += **text != '\0';
    return value;
}

/** "START-END rwxp OFFSET MAJOR:MINOR INODE PATH". False unless it is executable. */
static bool parse_mapping(char *line, struct raw_mapping *mapping)
{
    mapping->start = take_number(&line, HEXADECIMAL);
    mapping->end = take_number(&line, HEXADECIMAL);
    if (strnlen(line, sizeof("rwxp")) < sizeof("rwxp") || line[2] != 'x')
        return false;
    line += sizeof("rwxp");
    mapping->file_offset = take_number(&line, HEXADECIMAL);
    unsigned major = (unsigned)take_number(&line, HEXADECIMAL);
    unsigned minor = (unsigned)take_number(&line, HEXADECIMAL);
    mapping->device = makedev(major, minor);
    mapping->inode = take_number(&line, DECIMAL);
    mapping->path = line + strspn(line, " ");
    return true;
}

void proc_parse_maps(char *text, proc_mapping_fn *visit, void *context)
{
    for (char *line; (line = strsep(&text, "\n"));) {
        struct raw_mapping mapping = {0};
        if (parse_mapping(line, &mapping))
            visit(context, &mapping);
    }
}

pid_t proc_read_maps(pid_t pid, struct buffer *text)
{
    if (proc_read(text, "/proc/%d/maps", pid))
        return pid;
    CLEANUP(vec_deinit) pid_vec tids = {0};
    proc_list_threads(pid, &tids);
    VEC_EACH (tid, &tids)
        if (proc_read(text, "/proc/%d/task/%d/maps", pid, *tid))
            return *tid;
    return 0;
}

char *proc_executable(pid_t pid)
{
    CLEANUP(free_p) char *link = xasprintf("/proc/%d/exe", pid);
    char path[PATH_MAX];
    ssize_t length = readlink(link, path, sizeof(path));
    return xstrndup(length > 0 ? path : "", length > 0 ? (size_t)length : 0);
}

char *proc_cgroup(pid_t pid)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    proc_read(&text, "/proc/%d/cgroup", pid);
    const char *best = "";
    char *rest = text.data;
    // Lines are "ID:CONTROLLERS:PATH". The root says nothing where another hierarchy says more.
    for (const char *line; (line = strsep(&rest, "\n"));) {
        const char *path = strstr(line, ":/");
        if (!path)
            continue;
        path++;
        if (strlen(best) <= 1 || (text_starts_with(line, "0::") && strlen(path) > 1))
            best = path;
    }
    return xstrdup(best);
}

bool raise_open_file_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur == limit.rlim_max)
        return false;
    limit.rlim_cur = limit.rlim_max;
    return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}
