/*
 * A recording in progress: chooses an engine, starts or attaches to the target, and turns events
 * into a profile. `record`, `top` and the agent share it. Use it from one thread.
 *
 *     session_create(), session_start(),
 *     while (!session_target_ended()) { session_step(); ... session_take_profile() ... }
 *     session_stop(), session_take_profile(), session_destroy()
 */
#pragma once

#include <signal.h>

#include "binary/debug_search.h"
#include "capture/source.h"

struct launch;
struct profile;
struct session;

/** Zero means the default. Everything pointed to must outlive the session. */
struct session_options {
    /** The session fills in `environment`, `program` and the command's ids, and 999 Hz for 0. */
    struct capture_options capture;
    const char *engine;           // NULL or "auto" takes the best that works
    char *const *command;         // TARGET_COMMAND
    const char *user;             // whom to run the command as
    const sigset_t *command_mask; // the command's signal mask, if the caller has blocked signals
    bool follow;                  // a command has ended only when all its descendants have
    bool follow_while_busy;       // or when those that it left behind have gone idle
    bool start_disabled;          // sample nothing until session_set_enabled()
    bool keep_source;             // store the source lines of sampled functions
    struct debug_options debug;
    /** Optional: a line for the user, such as the engine that `auto` fell back to. */
    void (*notice)(const char *text);
};

/**
 * Does all that can fail before the target runs. If the command is what is at fault, sets
 * `*shell_status`, which may be NULL, to 126 or 127.
 */
struct error *session_create(const struct session_options *options, struct session **out,
                             int *shell_status);
void session_destroy(struct session *session);
DEFINE_CLEANUP(session_destroy, struct session *)

/** Starts sampling and releases the command. If its exec fails, launch_status() tells how. */
struct error *session_start(struct session *session);

/**
 * Waits until there are events, `timeout_ms` pass, a signal is handled or `wake_fd` (unless -1) is
 * readable; then adds the events to the profile.
 */
void session_step(struct session *session, int timeout_ms, int wake_fd);

/** With `capture.start_paused` a command's own regions are recorded too, whatever this says. */
void session_set_enabled(struct session *session, bool enabled);

/**
 * Leaves out the time after `end_ns`, on CLOCK_MONOTONIC, though session_stop() come late because
 * naming a large binary has held this thread up.
 */
void session_set_deadline(struct session *session, uint64_t end_ns);

/** True once the command, or every process given, has ended. */
bool session_target_ended(const struct session *session);

/** Stops sampling for good and adds the last events. A command that still runs is left to run. */
void session_stop(struct session *session);

/** The profile so far, with names and accounting up to date. Borrowed until it is taken. */
struct profile *session_profile(struct session *session);

/**
 * Hands over the profile so far and starts an empty one. Ended processes and unused files are
 * forgotten, so that memory stays bounded.
 */
struct profile *session_take_profile(struct session *session);

const char *session_engine(const struct session *session);

/** The command, or NULL if the target is not one. */
struct launch *session_launch(const struct session *session);

/** Facts about a process, read when it was first sampled, so that they outlast it. */
struct session_process {
    const char *name;
    const char *executable; // "" if unknown
    const char *cgroup;     // its path in the v2 hierarchy, else in v1's; "" if unknown
};

/**
 * Describes a process of the profile that was last taken, or of the present one. The strings are
 * borrowed until the next session_step().
 */
bool session_describe_process(const struct session *session, pid_t pid,
                              struct session_process *out);
