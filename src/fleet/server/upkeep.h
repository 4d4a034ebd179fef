/** The thread that brings the rollups up to date and applies the retention. */
#pragma once

#include "fleet/server/state.h"

struct upkeep;

/** The first round starts at once. */
MUST_USE struct error *upkeep_start(struct server *server, struct upkeep **out);

/** Waits for a round that is under way. */
void upkeep_destroy(struct upkeep *upkeep);
