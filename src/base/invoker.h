/**
 * The invoking user: under sudo, the person who typed the command; otherwise whoever we run as.
 * Outputs belong to them, and paths that a target names are opened with their rights.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct invoker {
    uid_t uid;
    gid_t gid;
    bool through_sudo;
};

struct invoker invoker_get(void);

/**
 * Makes this thread use files with the invoking user's rights, until invoker_leave():
 *
 *     CLEANUP(invoker_leave) struct invoker_scope scope = invoker_enter();
 *
 * Scopes nest. Without sudo they change nothing.
 */
struct invoker_scope {
    bool entered;
    uid_t saved_uid;
    gid_t saved_gid;
    gid_t *saved_groups;
    int saved_group_count;
    uint64_t saved_capabilities;
};

struct invoker_scope invoker_enter(void);

/** The same with any other user's rights. Only for root. */
struct invoker_scope invoker_enter_as(struct invoker user);

void invoker_leave(struct invoker_scope *scope);
