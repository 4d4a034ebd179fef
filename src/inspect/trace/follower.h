/*
 * Holds each process of a command at the moments when it needs new uprobes: as it is born, as it
 * starts a program, and when it has loaded libraries. It uses ptrace, from a thread of its own, so
 * whatever becomes of Sonde no process is left stopped.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

/** These are called on the follower's thread. */
struct follower_hooks {
    void (*on_hold)(void *context, pid_t pid);
    /** Whether a signal was sent only to hold its thread. If so it is not delivered. */
    bool (*is_hold_signal)(void *context, pid_t tid, int signal);
    void *context;
};

struct follower;

/** `command` is a child that has yet to exec. Reaping it is left to the caller. */
MUST_USE struct error *follower_create(pid_t command, struct follower_hooks hooks,
                                       struct follower **out);

/** Lets every process go. */
void follower_destroy(struct follower *follower);
