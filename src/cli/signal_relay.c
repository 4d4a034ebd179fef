#include "cli/signal_relay.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/procfs.h"

// `timeout` signals its child, and a moment later the group.
#define WITNESS_PATIENCE_NS (20 * NS_PER_MS)

enum {
    MOST_DESCRIPTORS_CLOSED = 1 << 16
};

static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

struct error *signal_relay_open(struct signal_relay *relay)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
        sigaddset(&signals, numbers[i]);
    if (!is_ignored(SIGHUP)) // as nohup leaves it
        sigaddset(&signals, SIGHUP);
    relay->fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (relay->fd < 0)
        return error_errno(errno, "cannot watch for signals");
    // A write that fails must say so, and not end Sonde.
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &signals, &relay->original_mask);
    return NULL;
}

void signal_relay_close(struct signal_relay *relay)
{
    close_p(&relay->fd);
    close_p(&relay->witness_fd);
    if (relay->witness > 0) {
        kill(relay->witness, SIGKILL);
        waitpid(relay->witness, NULL, (int)__WCLONE);
    }
    relay->witness = 0;
}

static void keep_only_as_input(int fd)
{
    dup2(fd, STDIN_FILENO);
    if (syscall(SYS_close_range, 1, ~0U, 0) == 0)
        return;
    for (int other = 1; other < MOST_DESCRIPTORS_CLOSED; other++)
        close(other);
}

/** Answers each signal number with whether that signal has come. */
static _Noreturn void be_witness(int fd, size_t command_line_size)
{
    // Under Sonde's name, `pkill sonde` would pass for a signal to the group.
    prctl(PR_SET_NAME, "signal-witness");
    memset(program_invocation_name, 0, command_line_size);
    keep_only_as_input(fd);
    for (int number; read(STDIN_FILENO, &number, sizeof(number)) == sizeof(number);) {
        sigset_t wanted;
        sigemptyset(&wanted);
        sigaddset(&wanted, number);
        struct timespec patience = timespec_from_ns(WITNESS_PATIENCE_NS);
        bool came = sigtimedwait(&wanted, NULL, &patience) == number;
        if (write(STDIN_FILENO, &came, sizeof(came)) < 0)
            break;
    }
    syscall(SYS_exit, 0);
    __builtin_unreachable();
}

void signal_relay_add_witness(struct signal_relay *relay)
{
    CLEANUP(buffer_deinit) struct buffer command_line = {0};
    proc_read(&command_line, "/proc/self/cmdline");
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    // With no signal for its end, it is hidden from the waits for the command's processes.
    relay->witness = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, NULL);
    if (relay->witness == 0)
        be_witness(ends[1], command_line.size);
    close(ends[1]);
    relay->witness_fd = ends[0];
    struct timeval limit = {.tv_sec = 2};
    setsockopt(relay->witness_fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
}

static bool went_to_group(struct signal_relay *relay, const struct signalfd_siginfo *signal)
{
    int number = (int)signal->ssi_signo;
    bool came;
    if (send(relay->witness_fd, &number, sizeof(number), MSG_NOSIGNAL) == sizeof(number) &&
        read(relay->witness_fd, &came, sizeof(came)) == sizeof(came))
        return came;
    close_p(&relay->witness_fd);
    return signal->ssi_code == SI_KERNEL; // from the terminal
}

int signal_relay_next(struct signal_relay *relay, pid_t command)
{
    struct signalfd_siginfo signal;
    if (read(relay->fd, &signal, sizeof(signal)) != sizeof(signal))
        return 0;
    int number = (int)signal.ssi_signo;
    if (!command || number == SIGUSR2)
        return number;
    if (!went_to_group(relay, &signal) || getpgid(command) != getpgrp()) {
        kill(command, number);
        return number;
    }
    // What was sent to both Sonde and its group may be pending here a second time.
    sigset_t same;
    sigemptyset(&same);
    sigaddset(&same, number);
    if (sigtimedwait(&same, NULL, &(struct timespec){0}) == number)
        went_to_group(relay, &signal);
    return number;
}
