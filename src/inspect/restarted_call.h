/** A timed wait that a stop has interrupted goes on as restart_syscall, which says nothing. */
#pragma once

#include "inspect/snapshot.h"

/** The call that the thread first made, told by its arguments; restart_syscall if they fit none. */
long restarted_call(const struct thread_snapshot *thread);
