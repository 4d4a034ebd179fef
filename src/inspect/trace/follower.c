#include "inspect/trace/follower.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "capture/procfs.h"

#define FOLLOWED_EVENTS \
    (PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC)
#define OWN_TRACEES (__WALL | __WNOTHREAD)

enum {
    EVENT_SHIFT = 16
}; // in a wait status

struct follower {
    pid_t command;
    struct follower_hooks hooks;
    pthread_t thread;
    sem_t has_tried;
    int refusal;
};

static void hold(const struct follower *follower, pid_t tid, bool leaders_only)
{
    uint64_t pid;
    if (proc_status_number(tid, "Tgid", 10, &pid) && (!leaders_only || (pid_t)pid == tid))
        follower->hooks.on_hold(follower->hooks.context, (pid_t)pid);
}

static void resume(const struct follower *follower, pid_t tid, int status)
{
    int event = status >> EVENT_SHIFT;
    long signal = event ? 0 : WSTOPSIG(status);
    if (event == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP) {
        ptrace(PTRACE_LISTEN, tid, 0, 0); // job control has stopped it, and will continue it
        return;
    }
    if (event == PTRACE_EVENT_STOP || event == PTRACE_EVENT_EXEC) {
        hold(follower, tid, true);
    } else if (signal &&
               follower->hooks.is_hold_signal(follower->hooks.context, tid, (int)signal)) {
        hold(follower, tid, false);
        signal = 0;
    }
    ptrace(PTRACE_CONT, tid, 0, signal);
}

/** The only place where the thread may be cancelled. It leaves the child to be waited for. */
static bool await_child(siginfo_t *child)
{
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
    int result;
    do
        result = waitid(P_ALL, 0, child, WEXITED | WNOWAIT | OWN_TRACEES);
    while (result != 0 && errno == EINTR);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    return result == 0;
}

static void *follow(void *context)
{
    struct follower *follower = context;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    follower->refusal = ptrace(PTRACE_SEIZE, follower->command, 0, FOLLOWED_EVENTS) ? errno : 0;
    sem_post(&follower->has_tried);
    for (siginfo_t child; await_child(&child);) {
        pid_t tid = child.si_pid;
        if (child.si_code != CLD_TRAPPED && tid == follower->command)
            break;
        // Asking for stops alone cannot reap the command, should it be killed just now.
        int wanted = child.si_code == CLD_TRAPPED ? WSTOPPED : WEXITED;
        child.si_pid = 0;
        waitid(P_PID, (id_t)tid, &child, wanted | WNOHANG | OWN_TRACEES);
        if (child.si_pid && child.si_code == CLD_TRAPPED)
            resume(follower, tid, W_STOPCODE(child.si_status));
    }
    return NULL;
}

struct error *follower_create(pid_t command, struct follower_hooks hooks, struct follower **out)
{
    CLEANUP(free_p) struct follower *follower = xcalloc(1, sizeof(*follower));
    *follower = (struct follower){command, hooks};
    sem_init(&follower->has_tried, 0, 0);
    int failure = pthread_create(&follower->thread, NULL, follow, follower);
    if (failure)
        return error_errno(failure, "cannot start a thread");
    while (sem_wait(&follower->has_tried) != 0)
        continue;
    if (follower->refusal) {
        pthread_join(follower->thread, NULL);
        return error_errno(follower->refusal, "ptrace is refused");
    }
    *out = TAKE(follower);
    return NULL;
}

void follower_destroy(struct follower *follower)
{
    if (!follower)
        return;
    // The kernel detaches the tracees of a thread that ends, without stopping those that run.
    pthread_cancel(follower->thread);
    pthread_join(follower->thread, NULL);
    free(follower);
}
