/** Which thread a blocked thread waits for. */
#pragma once

#include "inspect/snapshot.h"

/** Sets the `blocker` of each thread that waits on a pthread mutex or a join. Needs them held. */
void blockers_find(struct snapshot *snapshot);
