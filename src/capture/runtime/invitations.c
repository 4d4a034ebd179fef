#include "capture/runtime/invitations.h"

#include "capture/cgroup.h"
#include "capture/procfs.h"
#include "capture/runtime/doorbell.h"

enum {
    TRIES = 8
};

void invitations_init(struct invitations *invitations, const struct capture_target *target,
                      const uint64_t *settings)
{
    *invitations = (struct invitations){.target = target, .settings = settings};
    CLEANUP(vec_deinit) pid_vec pids = {0};
    if (target->kind == TARGET_SYSTEM)
        proc_list_processes(&pids);
    if (target->kind == TARGET_CGROUP)
        cgroup_list_processes(target->cgroup_path, &pids);
    for (size_t i = 0; i < target->pid_count; i++)
        VEC_PUSH(&pids, target->pids[i]);
    VEC_EACH (pid, &pids)
        if (doorbell_ring(*pid, settings))
            *map_slot(&invitations->tries_left, (uint64_t)*pid) = 0;
}

void invitations_deinit(struct invitations *invitations)
{
    map_deinit(&invitations->tries_left);
}

/** In a v1 hierarchy, the engines sample a cgroup's neighbours too. */
static bool is_in_target(const struct capture_target *target, pid_t pid)
{
    if (target->kind != TARGET_CGROUP)
        return true;
    CLEANUP(vec_deinit) pid_vec members = {0};
    cgroup_list_processes(target->cgroup_path, &members);
    return pid_vec_has(&members, pid);
}

static void invite_if_due(struct invitations *invitations, pid_t pid)
{
    uint64_t *tries_left = map_find(&invitations->tries_left, (uint64_t)pid);
    if (!tries_left || !*tries_left)
        return;
    bool has_rung =
        is_in_target(invitations->target, pid) && doorbell_ring(pid, invitations->settings);
    *tries_left = has_rung ? 0 : *tries_left - 1;
}

/** The fork may have come before the parent's doorbell rang. */
static bool forks_the_library(const struct invitations *invitations, const struct raw_event *event)
{
    return event->kind == RAW_FORK && event->pid != event->fork.parent_pid &&
           map_find(&invitations->tries_left, (uint64_t)event->fork.parent_pid);
}

void invitations_follow(struct invitations *invitations, const struct raw_event *event)
{
    if (!invitations->target)
        return;
    uint64_t pid = (uint64_t)event->pid;
    bool maps_the_library = event->kind == RAW_MAPPING && event->mapping.path &&
                            doorbell_may_be_in(event->mapping.path);
    bool ends = event->kind == RAW_EXEC || (event->kind == RAW_EXIT && event->tid == event->pid);
    if (event->kind == RAW_SAMPLE)
        invite_if_due(invitations, event->pid);
    else if (maps_the_library || forks_the_library(invitations, event))
        *map_slot(&invitations->tries_left, pid) = TRIES;
    else if (ends && map_find(&invitations->tries_left, pid))
        map_remove(&invitations->tries_left, pid);
}
