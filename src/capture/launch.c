#include "capture/launch.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/text.h"
#include "base/vec.h"
#include "capture/environment.h"
#include "capture/procfs.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

enum {
    SIGNAL_STATUS_BASE = 128,
    MAX_GROUPS = 1024,
};

struct launch {
    pid_t pid;
    char *name;
    int gate_fd; // a byte sent releases the child, which answers with an errno or closes on exec
    int exit_fd;
    bool ended;
    bool has_survivors;
    pid_vec strangers; // children that Sonde had before, such as a shell's process substitution
    int status;
    int signal;
};

struct identity {
    bool change;
    uid_t uid;
    gid_t gid;
    gid_t groups[MAX_GROUPS];
    int group_count;
};

/** 0 if `path` can be executed, or why not. */
static int check_executable(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno;
    if (S_ISDIR(status.st_mode))
        return EISDIR;
    return S_ISREG(status.st_mode) && access(path, X_OK) == 0 ? 0 : EACCES;
}

static int search_path(const char *name, char **path)
{
    const char *folder = getenv("PATH") ? getenv("PATH") : DEFAULT_PATH;
    int cause = ENOENT;
    for (;; folder++) {
        int length = (int)strcspn(folder, ":");
        CLEANUP(free_p)
        char *candidate =
            length ? xasprintf("%.*s/%s", length, folder, name) : xasprintf("./%s", name);
        int problem = check_executable(candidate);
        if (!problem) {
            *path = TAKE(candidate);
            return 0;
        }
        if (problem == EACCES && access(candidate, F_OK) == 0)
            cause = EACCES;
        folder += length;
        if (!*folder)
            return cause;
    }
}

static int shell_status_of(int cause)
{
    return cause == ENOENT ? LAUNCH_NOT_FOUND : LAUNCH_NOT_EXECUTABLE;
}

struct error *launch_find_program(const char *name, char **path, int *shell_status)
{
    bool is_path = strchr(name, '/');
    int cause = is_path ? check_executable(name) : search_path(name, path);
    if (!cause) {
        if (is_path)
            *path = xstrdup(name);
        return NULL;
    }
    *shell_status = shell_status_of(cause);
    if (is_path || cause != ENOENT)
        return error_errno(cause, "cannot run %s", name);
    struct error *err = error_new(ERROR_NOT_FOUND, "%s: command not found", name);
    return check_executable(name) ? err : error_hint(err, "it is in this folder: write ./%s", name);
}

static struct error *find_account(const char *user, const struct passwd **account)
{
    uint64_t id;
    *account = getpwnam(user);
    if (!*account && parse_u64(user, &id) && id < UINT32_MAX)
        *account = getpwuid((uid_t)id);
    return *account ? NULL : error_new(ERROR_NOT_FOUND, "there is no user named %s", user);
}

struct error *launch_find_user(const char *user, uid_t *uid, gid_t *gid)
{
    const struct passwd *account;
    TRY(find_account(user, &account));
    *uid = account->pw_uid;
    *gid = account->pw_gid;
    return NULL;
}

static struct error *find_identity(const char *user, struct identity *identity,
                                   struct environment *environment)
{
    const struct passwd *account;
    TRY(find_account(user, &account));
    if (account->pw_uid == geteuid())
        return NULL;
    if (geteuid() != 0)
        return error_hint(error_new(ERROR_USAGE, "only root can run a command as %s", user),
                          "run Sonde with sudo, or leave --user out");
    identity->change = true;
    identity->uid = account->pw_uid;
    identity->gid = account->pw_gid;
    environment_set(environment, "HOME", account->pw_dir);
    environment_set(environment, "USER", account->pw_name);
    environment_set(environment, "LOGNAME", account->pw_name);
    identity->group_count = MAX_GROUPS;
    if (getgrouplist(account->pw_name, identity->gid, identity->groups, &identity->group_count) < 0)
        return error_new(ERROR_LIMIT, "%s is in more than %d groups", user, MAX_GROUPS);
    return NULL;
}

static bool assume_identity(const struct identity *identity)
{
    return !identity->change || (setgroups((size_t)identity->group_count, identity->groups) == 0 &&
                                 setgid(identity->gid) == 0 && setuid(identity->uid) == 0);
}

static _Noreturn void run_child(const struct launch_options *options,
                                const struct environment *environment,
                                const struct identity *identity, int gate_fd)
{
    char go;
    ssize_t got;
    do
        got = read(gate_fd, &go, sizeof(go));
    while (got < 0 && errno == EINTR);
    if (got != sizeof(go))
        _exit(LAUNCH_NOT_EXECUTABLE);
    if (assume_identity(identity)) {
        if (options->signal_mask)
            sigprocmask(SIG_SETMASK, options->signal_mask, NULL);
        environment_exec(environment, options->program, options->argv);
    }
    int cause = errno;
    send(gate_fd, &cause, sizeof(cause), MSG_NOSIGNAL);
    _exit(shell_status_of(cause));
}

static struct error *fork_held(const struct launch_options *options,
                               struct environment *environment, struct launch **out)
{
    struct identity identity = {0};
    if (options->user)
        TRY(find_identity(options->user, &identity, environment));
    int gate[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) != 0)
        return error_errno(errno, "cannot start %s", options->argv[0]);
    CLEANUP(close_p) int our_end = gate[0];
    CLEANUP(close_p) int child_end = gate[1];

    // With SIGCHLD ignored the kernel would discard the command's status.
    bool ignored_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    CLEANUP(vec_deinit) pid_vec strangers = {0};
    if (proc_is_ours())
        proc_list_children(getpid(), &strangers);
    pid_t pid = fork();
    if (pid < 0)
        return error_errno(errno, "cannot start %s", options->argv[0]);
    if (pid == 0) {
        close(our_end);
        if (ignored_children)
            signal(SIGCHLD, SIG_IGN);
        run_child(options, environment, &identity, child_end);
    }
    *out = xmalloc(sizeof(**out));
    **out = (struct launch){.pid = pid,
                            .name = xstrdup(options->argv[0]),
                            .gate_fd = take_fd(&our_end),
                            .exit_fd = (int)syscall(SYS_pidfd_open, pid, 0)};
    (*out)->strangers = strangers;
    strangers = (pid_vec){0};
    return NULL;
}

struct error *launch_create(const struct launch_options *options, struct launch **out)
{
    if (options->environment)
        return fork_held(options, options->environment, out);
    struct environment *own = environment_create();
    struct error *err = fork_held(options, own, out);
    environment_destroy(own);
    return err;
}

void launch_destroy(struct launch *launch)
{
    if (!launch)
        return;
    if (launch->gate_fd >= 0 && !launch->ended) {
        kill(launch->pid, SIGKILL);
        waitpid(launch->pid, NULL, 0);
    }
    close_p(&launch->gate_fd);
    close_p(&launch->exit_fd);
    vec_deinit(&launch->strangers);
    free(launch->name);
    free(launch);
}

pid_t launch_pid(const struct launch *launch)
{
    return launch->pid;
}

struct error *launch_release(struct launch *launch)
{
    CLEANUP(close_p) int gate_fd = take_fd(&launch->gate_fd);
    const char go = 1;
    if (send(gate_fd, &go, sizeof(go), MSG_NOSIGNAL) != sizeof(go))
        return error_errno(errno, "cannot start %s", launch->name);
    int cause = 0;
    while (read(gate_fd, &cause, sizeof(cause)) < 0 && errno == EINTR)
        continue;
    if (!cause)
        return NULL;
    launch_wait(launch);
    struct error *err = error_errno(cause, "cannot run %s", launch->name);
    if (cause == ENOENT)
        return error_hint(err, "the file exists, so its interpreter or dynamic loader is missing");
    return err;
}

int launch_exit_fd(const struct launch *launch)
{
    return launch->ended ? -1 : launch->exit_fd;
}

static void note_end(struct launch *launch, int wait_status)
{
    launch->ended = true;
    launch->signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
    launch->status = WIFSIGNALED(wait_status) ? SIGNAL_STATUS_BASE + WTERMSIG(wait_status)
                                              : WEXITSTATUS(wait_status);
}

static bool has_only_strangers(const struct launch *launch)
{
    if (!launch->strangers.count)
        return false;
    CLEANUP(vec_deinit) pid_vec children = {0};
    proc_list_children(getpid(), &children);
    struct proc_stat stat;
    VEC_EACH (child, &children)
        if (!pid_vec_has(&launch->strangers, *child) && proc_process_stat(*child, &stat) &&
            stat.exit_signal != 0)
            return false;
    return true;
}

bool launch_poll(struct launch *launch)
{
    for (;;) {
        // Only peek: a ptrace stop shows up here too, and belongs to the thread that asked for it.
        siginfo_t child = {0};
        int failed = waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WNOTHREAD);
        launch->has_survivors = launch->ended && !failed && !has_only_strangers(launch);
        if (failed || !child.si_pid || child.si_code == CLD_TRAPPED)
            return launch->ended;
        int wait_status;
        if (waitpid(child.si_pid, &wait_status, WNOHANG) == launch->pid)
            note_end(launch, wait_status);
    }
}

void launch_wait(struct launch *launch)
{
    while (!launch->ended) {
        int wait_status;
        if (waitpid(launch->pid, &wait_status, 0) < 0) {
            if (errno != EINTR)
                return;
        } else if (!WIFSTOPPED(wait_status)) {
            note_end(launch, wait_status);
        }
    }
}

bool launch_has_survivors(const struct launch *launch)
{
    return launch->has_survivors;
}

int launch_signal(const struct launch *launch)
{
    return launch->signal;
}

int launch_status(const struct launch *launch)
{
    return launch->status;
}
