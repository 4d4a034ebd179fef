/**
 * Where to look: the costliest lines of the user's own code.
 *
 * A line's cost is that of the samples that have it anywhere on the stack. Time in a library counts
 * as work of the line that called it, and a line that does little but call more of the user's code
 * is passed over. A loop's head and the costliest line of its body make one entry.
 */
#pragma once

#include "analysis/analysis.h"

struct hot_line {
    frame_id frame; // its function, file and line; the line is 0 in code built without -g
    uint64_t cost;
};

struct hotspot {
    struct hot_line line;
    struct hot_line partner; // the rest of its loop, if it has a frame
    uint64_t cost;           // of both lines together
    function_id library;     // a library function that takes most of the line's cost, or 0
    u32_vec path;            // the user's frames on the costliest way here, outermost first
};

typedef VEC(struct hotspot) hotspot_vec;

/** Fills an empty `hotspots` with at most `limit`, costliest first. */
void hotspots_find(const struct analysis *analysis, size_t limit, hotspot_vec *hotspots);
void hotspots_deinit(hotspot_vec *hotspots);
