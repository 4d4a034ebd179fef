/* Invites a running process that links libsonde.so to connect, so that its labels arrive. */
#pragma once

#include <sys/types.h>

#include "channel/protocol.h"

/** Whether a mapped file, or a list of them, has the library's name. */
bool doorbell_may_be_in(const char *path);

/** False for a process without the library, or one whose memory we may not write. */
bool doorbell_ring(pid_t pid, const uint64_t settings[CHANNEL_SETTING_COUNT]);
