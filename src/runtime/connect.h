/* The handshake with the recorder. Async-signal-safe; leaves no descriptor open. */
#pragma once

#include "channel/protocol.h"

#include <stdbool.h>

/** Makes a channel and sends it, without waiting for an answer. NULL on any failure. */
struct channel *connect_to_recorder(uint64_t address, uint64_t token, bool is_fork);

/** True if nobody listens at `address` any more. */
bool connect_is_refused(uint64_t address);
