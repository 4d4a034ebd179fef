/** What `sonde top` draws, and what its keys do. */
#pragma once

#include "report/live_table.h"

/** Zero-initialised is ready. */
struct top_view {
    struct live_table table;
    size_t first_row; // at the top of the screen
    bool paused;
    bool done;
};

/** `notice` is a line for the user, or NULL. */
void top_view_draw(struct top_view *view, const char *notice);

/** Acts on the keys that are waiting. Returns whether there were any. */
bool top_view_take_keys(struct top_view *view);
