/* Chooses whose doorbell to ring, and when, in a target that Sonde did not start. */
#pragma once

#include "base/hash.h"
#include "capture/source.h"

/** All zero invites nobody. */
struct invitations {
    const struct capture_target *target;
    const uint64_t *settings; // CHANNEL_SETTING_COUNT of them
    struct map tries_left;    // for each process that has the library
};

/** Invites the target's present processes. Both arguments are borrowed. */
void invitations_init(struct invitations *invitations, const struct capture_target *target,
                      const uint64_t *settings);
void invitations_deinit(struct invitations *invitations);

/**
 * Invites a process that comes by the library later, at its next sample. That shows it to be part
 * of the target, and gives the loader time to map the library's data.
 */
void invitations_follow(struct invitations *invitations, const struct raw_event *event);
