/* Invites a running process that links libsonde.so to connect, so that its labels arrive. */
#pragma once

#include <sys/types.h>

#include "channel/protocol.h"

/** Does nothing to a process without the library, or one whose memory we may not write. */
void doorbell_ring(pid_t pid, const uint64_t settings[CHANNEL_SETTING_COUNT]);
