/** Ending a command that runs until it is told to. */
#pragma once

#include "base/error.h"

/**
 * Blocks SIGINT, SIGTERM and SIGHUP, and gives a descriptor that is readable once one is pending.
 * Call it before any thread starts. A closed pipe or a file past its size limit no longer ends
 * the process.
 */
MUST_USE struct error *stop_signals_open(int *fd);
