/** The call graph, in Graphviz's DOT language or drawn by its `dot` program. */
#pragma once

#include <stdio.h>

#include "analysis/call_graph.h"

struct graph_options {
    struct graph_limits limits;
    bool for_print; // greys in place of colours
};

#define DEFAULT_GRAPH_OPTIONS          \
    {                                  \
        .limits = DEFAULT_GRAPH_LIMITS \
    }

MUST_USE struct error *dot_write(const struct analysis *analysis,
                                 const struct graph_options *options, FILE *out);

/** Runs `dot`, found through PATH, and writes the SVG that it makes. */
MUST_USE struct error *graph_svg_write(const struct analysis *analysis,
                                       const struct graph_options *options, FILE *out);
