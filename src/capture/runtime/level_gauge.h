/*
 * Thins a level that changes millions of times to a curve for the timeline. Each window gives its
 * highest point and its last, so no spike is lost. Windows widen as the process ages.
 */
#pragma once

#include "capture/event.h"

struct level_point {
    uint64_t time_ns;
    uint64_t level;
};

/** Set `name` and `pid`, and zero the rest. */
struct level_gauge {
    const char *name;
    pid_t pid;
    uint64_t start_ns;
    uint64_t window_end_ns; // 0 while no window is open
    struct level_point highest;
    struct level_point last;
};

/** Times must not go back. */
void level_gauge_set(struct level_gauge *gauge, uint64_t level, uint64_t time_ns,
                     const struct event_sink *sink);

/** Ends the open window, if there is one. */
void level_gauge_flush(struct level_gauge *gauge, const struct event_sink *sink);
