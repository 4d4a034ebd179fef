/** The registers of a stopped thread. */
#pragma once

#include "inspect/snapshot.h"

/**
 * Fills in the registers and the system call, and sees to it that a wait which the stop broke is
 * resumed. Returns the thread pointer, or 0.
 */
uint64_t registers_read(struct thread_snapshot *thread);
