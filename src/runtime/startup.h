/*
 * libsonde.so: the part of Sonde that runs inside the profiled program.
 *
 * It hooks the allocator, thread creation, signal set-up and the compilers' call instrumentation.
 * Each hook passes straight on unless the recorder, through CHANNEL_VARIABLE, or the gperftools
 * interface has turned its feature on. The library never calls malloc or abort, and takes the
 * loader's lock only to look up what its hooks hide. When it runs out of room it counts a loss.
 */
#pragma once

#include <stdbool.h>

/**
 * Starts what the recorder asked for, once. Other libraries' constructors run before this one's, so
 * the hooks call it too. False while it is too early to tell, or the start is under way.
 */
bool runtime_start(void);
