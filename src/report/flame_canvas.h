/** Laying out a tree as a flame graph and drawing it. What a box means is up to the caller. */
#pragma once

#include <stdio.h>

#include "analysis/call_tree.h"
#include "base/buffer.h"
#include "report/palette.h"

struct flame_legend_entry {
    const char *label; // NULL ends the list
    struct rgb colour;
};

struct flame_graph {
    struct call_tree *tree;   // finished; drawing sorts it by name
    const char *const *names; // by key
    size_t name_count;
    const char *title;
    const char *subtitle;
    const struct flame_legend_entry *legend;
    /** Gives a node's colour, and appends its figures to the tooltip. Also called for the root. */
    struct rgb (*describe)(const void *context, uint32_t node, struct buffer *tooltip);
    const void *context;
};

void flame_graph_draw(const struct flame_graph *graph, FILE *out);
