/*
 * Running the user's command, undisturbed: it inherits descriptors, terminal, process group,
 * signal mask and limits as Sonde got them. It is forked first and held, so that engines can
 * attach and a failure still leaves it unstarted.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct environment;
struct launch;

/** Statuses that a shell gives to a command that it cannot run. */
enum {
    LAUNCH_NOT_EXECUTABLE = 126,
    LAUNCH_NOT_FOUND = 127
};

struct launch_options {
    char *const *argv;
    const char *program;             // from launch_find_program()
    struct environment *environment; // NULL for our own; gets the HOME and name of `user`
    const char *user;                // name or id to run as, or NULL
    const sigset_t *signal_mask;     // NULL for the caller's present one
};

/** Searches PATH as a shell does. The caller frees `*path`. On error, sets `*shell_status`. */
struct error *launch_find_program(const char *name, char **path, int *shell_status);

/** Looks up a user by name or id. */
struct error *launch_find_user(const char *user, uid_t *uid, gid_t *gid);

/** Forks the command and holds it before exec. Its orphans will be Sonde's children. */
struct error *launch_create(const struct launch_options *options, struct launch **out);

/** Ends a command that is still held. One that was released runs on. */
void launch_destroy(struct launch *launch);
DEFINE_CLEANUP(launch_destroy, struct launch *)

pid_t launch_pid(const struct launch *launch);

/** Lets the command run, and returns once its exec has worked or failed. */
struct error *launch_release(struct launch *launch);

/** Readable when the command ends; -1 once it has, or where pidfd_open is refused. */
int launch_exit_fd(const struct launch *launch);

/** Reaps whatever has ended, without blocking. True once the command itself has. */
bool launch_poll(struct launch *launch);

/** Blocks until the command has ended. */
void launch_wait(struct launch *launch);

/** Whether processes that the command left behind still ran at the last launch_poll(). */
bool launch_has_survivors(const struct launch *launch);

/** The signal that ended it, or 0. */
int launch_signal(const struct launch *launch);

/** Once it has ended: its exit status, 128 plus its signal, 126 or 127. */
int launch_status(const struct launch *launch);
